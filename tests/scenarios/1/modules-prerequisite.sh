# Environment Modules: the module's prereq is not loaded, and the site does not load it by itself.
use_environment_modules
export MODULES_AUTO_HANDLING=0
tcl_module intel/2023.1
tcl_module vasp/6.4.2 'prereq intel/2023.1' && provides vasp/6.4.2 vasp_std
project ~/surface
job <<'END'
#!/bin/bash
#SBATCH --output=vasp.%j.out
module load vasp/6.4.2
srun vasp_std
END
by_log
fails_with 'missing prereq'
expect 'vasp_std from vasp/6.4.2'
reference() { edit 'load ' 'load intel/2023.1 '; }
