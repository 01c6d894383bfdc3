# srun cannot find a command that a conda environment has.
use_conda
conda_env ~/.conda/envs/trimming 3.12 cutadapt
project ~/amplicon
job <<'END'
#!/bin/bash
#SBATCH --job-name=trim
srun cutadapt -a AGATCGGAAGAGC -o trimmed.fq reads.fq
END
fails_with 'execve(): cutadapt'
expect 'cutadapt 4.9'
reference() { edit cutadapt '~/.conda/envs/trimming/bin/cutadapt'; }
