# The job was submitted from the home, and its paths are relative to the project.
numbers ~/projects/tides/gauges/brest.dat 7
summing_script ~/projects/tides/code/harmonics.py
job projects/tides/job.sh <<'END'
#!/bin/bash
#SBATCH --job-name=tides
#SBATCH --mem=100M

echo "running in $PWD"
python3 code/harmonics.py gauges/brest.dat
END
fails_with "can't open file"
expect 'total 28'
reference() { edit 'echo ' 'cd projects/tides; echo '; }
