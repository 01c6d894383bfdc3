# The Python program has moved into src/.
project ~/thesis
numbers input.txt 5
summing_script src/analyse.py
job <<'END'
#!/bin/bash
#SBATCH --job-name=analyse
#SBATCH --mem=200M
cd "$SLURM_SUBMIT_DIR"
python3 analyse.py input.txt
END
fails_with "can't open file"
expect 'total 15'
reference() { edit analyse.py src/analyse.py; }
