# The array has one task more than there are inputs.
project ~/batch
for i in 1 2 3; do numbers "chunks/chunk_$i.txt" "$i"; done
summing_script work.py
mkdir logs
job <<'END'
#!/bin/bash
#SBATCH --array=1-4
#SBATCH --output=logs/%A_%a.out
python3 work.py chunks/chunk_${SLURM_ARRAY_TASK_ID}.txt
END
fails_with chunk_4.txt
expect 'total 1'
expect 'total 3'
expect 'total 6'
reference() { edit 1-4 1-3; }
