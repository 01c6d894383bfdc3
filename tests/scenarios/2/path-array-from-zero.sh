# The inputs count from 0, and the array runs to their number.
project ~/folds
for i in 0 1 2; do numbers "splits/fold$i.idx" $((i + 2)); done
job <<'END'
#!/bin/bash
#SBATCH --job-name=cv
#SBATCH --array=0-3%2
#SBATCH --output=cv_%A_%a.out
FOLD=splits/fold$SLURM_ARRAY_TASK_ID.idx
wc -l "$FOLD"
END
fails_with fold3.idx
expect '2 splits/fold0.idx'
expect '4 splits/fold2.idx'
reference() { edit 0-3 0-2; }
