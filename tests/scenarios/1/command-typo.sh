# python3 is misspelt.
project ~/homework
numbers marks.txt 4
summing_script marks.py
job <<'END'
#!/bin/bash
#SBATCH --job-name=hw3
echo "Job $SLURM_JOB_ID started"
pyhton3 marks.py marks.txt
echo "Job done"
END
fails_with 'command not found'
expect 'total 10'
reference() { edit pyhton3 python3; }
