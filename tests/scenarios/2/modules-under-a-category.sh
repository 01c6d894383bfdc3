# Environment Modules: the site keeps the module under a category.
use_environment_modules
tcl_module chem/orca/5.0.4 && provides chem/orca/5.0.4 orca
tcl_module bio/mafft/7.520
project ~/radical
job <<'END'
#!/bin/bash
set -e
module load orca/5.0.4
orca opt.inp
END
fails_with 'Unable to locate a modulefile'
expect 'orca from chem/orca/5.0.4'
reference() { edit 'load ' 'load chem/'; }
