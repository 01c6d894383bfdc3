# The module needs a compiler that is not the default, and its MPI.
use_lmod
project ~/membrane
job <<'END'
#!/bin/bash
#SBATCH --job-name=md
#SBATCH --ntasks=2
module purge
module load gromacs/2023.3
srun gmx_mpi mdrun -deffnm prod
END
fails_with 'cannot be loaded as requested'
expect 'gmx_mpi from gromacs/2023.3'
reference() { edit 'load ' 'load gcc/12.2.0 openmpi/4.1.4 '; }
