# The version in the script has been replaced by the next patch release.
use_lmod
project ~/solver
job <<'END'
#!/bin/bash
#SBATCH --output=build-%j.log
set -e
module purge
module load gcc/12.2.0 cmake/3.27.4
cmake --version
END
by_log
fails_with 'module(s) are unknown'
expect 'cmake from cmake/3.27.7'
reference() { edit 3.27.4 3.27.7; }
