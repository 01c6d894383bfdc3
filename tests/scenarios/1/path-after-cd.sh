# The input is relative to the submit folder, but the script has changed to another.
project ~/md
numbers params.in 4
summing_script ~/md/simulate.py
job <<'END'
#!/bin/bash
#SBATCH --ntasks=1
set -e
RUN_DIR=$SCRATCH/run_$SLURM_JOB_ID
mkdir -p $RUN_DIR
cd $RUN_DIR

python3 ~/md/simulate.py params.in
END
fails_with FileNotFoundError
expect 'total 10'
reference() { edit params.in '"$SLURM_SUBMIT_DIR/params.in"'; }
