# Among 5,000 modules, the command's needs the MPI of the compiler that is loaded.
use_large_lmod
project ~/melt
job <<'END'
#!/bin/bash
#SBATCH --output=%x-%j.out
#SBATCH --job-name=melt
ml purge
ml gcc/13.2.0
lmp -in in.lj
END
by_log
fails_with 'command not found'
expect 'lmp from lammps/20230802'
reference() { edit 13.2.0 '13.2.0 openmpi lammps'; }
