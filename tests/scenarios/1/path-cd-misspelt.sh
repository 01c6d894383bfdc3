# A cd to a misspelt folder fails, and so does the program after it.
project ~/projects
numbers simulations/steps.txt 3
summing_script simulations/run.py
job <<'END'
#!/bin/bash
#SBATCH -n 1
#SBATCH -t 0:10:00
cd ~/projects/simulatons
python3 run.py steps.txt
END
fails_with 'cd: '
expect 'total 6'
reference() { edit simulatons simulations; }
