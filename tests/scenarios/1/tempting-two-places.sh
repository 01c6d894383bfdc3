# Two folders have a file of the missing name.
project ~/trial
numbers control/measurements.csv 3
numbers treated/measurements.csv 5
summing_script mean.py
job <<'END'
#!/bin/bash
#SBATCH -o mean.%j.out
python3 mean.py measurements.csv
END
by_log
fails_with FileNotFoundError
tempting measurements.csv
