# The script expects its own folder, and was submitted from the one above.
project ~/work
numbers exp1/inputs.txt 8
summing_script exp1/fit.py
job exp1/job.sh <<'END'
#!/bin/bash
#SBATCH --job-name=fit
#SBATCH --time=5

python3 fit.py inputs.txt
END
fails_with "can't open file"
expect 'total 36'
reference() { edit 'python3 ' 'cd exp1 && python3 '; }
