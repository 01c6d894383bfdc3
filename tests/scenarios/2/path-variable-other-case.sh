# workdir is set and WORKDIR is used.
project ~/qmc
program build/qmc 17
job <<'END'
#!/bin/bash
#SBATCH -n 1
export workdir=$HOME/qmc
srun ${WORKDIR}/build/qmc
END
fails_with '/build/qmc'
expect 'result 17'
reference() { edit WORKDIR workdir; }
