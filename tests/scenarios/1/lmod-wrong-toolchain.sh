# The module is built only for the other compiler and MPI.
use_lmod
project ~/polymer
job <<'END'
#!/bin/bash
set -e
module load gcc/12.2.0
module load openmpi/4.1.4
module load lammps
srun lmp -in in.melt
END
fails_with 'cannot be loaded as requested'
expect 'lmp from lammps/20230802'
reference() { edit 12.2.0 13.2.0 && edit 4.1.4 5.0.3; }
