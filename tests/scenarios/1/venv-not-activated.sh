# The project's .venv is never activated.
project ~/spectra
venv .venv astropy labtools
importing_script reduce.py astropy labtools
job <<'END'
#!/bin/bash
#SBATCH --job-name=reduce
#SBATCH --time=00:10:00
cd $SLURM_SUBMIT_DIR
python3 reduce.py
END
fails_with ModuleNotFoundError
expect 'labtools 0.7.1'
reference() { edit python3 .venv/bin/python; }
