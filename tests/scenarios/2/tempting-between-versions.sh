# The module's version is gone, and an older and a newer major release remain.
use_lmod
for version in 10.2 12.4; do lua_module Core "cuda/$version" && provides "cuda/$version" nvcc; done
project ~/kernels
job <<'END'
#!/bin/bash
#SBATCH --output=nvcc-%j.out
set -e
module load cuda/11.3
nvcc --version
END
by_log
fails_with 'module(s) are unknown'
tempting
