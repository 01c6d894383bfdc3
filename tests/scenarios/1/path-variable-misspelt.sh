# DATA_DIR is set and DATADIR is used, so the path starts at the root.
project ~/census
numbers tables/households.csv 4
summing_script count.py
job <<'END'
#!/bin/bash
#SBATCH --job-name=census

DATA_DIR=$HOME/census/tables
python3 count.py $DATADIR/households.csv
END
fails_with "'/households.csv'"
expect 'total 10'
reference() { edit '$DATADIR' '$DATA_DIR'; }
