# Among 5,000 modules, the one that is wanted is misspelt and two levels down.
use_large_lmod
project ~/dft
job <<'END'
#!/bin/bash
#SBATCH --job-name=scf
module load quantum-expresso/7.2
srun pw.x -in si.scf.in
END
fails_with 'module(s) are unknown'
expect 'pw.x from quantum-espresso/7.2'
reference() { edit quantum-expresso 'gcc/13.2.0 openmpi/5.0.3 quantum-espresso'; }
