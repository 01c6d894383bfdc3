# A program in the working directory is run without ./.
project ~/ising
program ising2d 42
job <<'END'
#!/bin/bash
#SBATCH --job-name=ising
export OMP_NUM_THREADS=1
time ising2d --size 64
END
fails_with 'command not found'
expect 'result 42'
reference() { edit 'time ' 'time ./'; }
