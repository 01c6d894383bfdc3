# The script says Data/, and the folder is data/.
project ~/survey
numbers data/responses.csv 4
summing_script tally.py
job <<'END'
#!/bin/bash
#SBATCH --job-name=tally
#SBATCH --time=00:05:00

python3 tally.py Data/responses.csv
END
fails_with FileNotFoundError
expect 'total 10'
reference() { edit Data/ data/; }
