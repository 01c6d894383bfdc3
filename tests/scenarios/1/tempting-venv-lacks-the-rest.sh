# Another venv has the missing package, but not the one that this venv has.
venv ~/venvs/imaging cellsort
venv ~/venvs/stats labtools
project ~/screen
importing_script hits.py cellsort labtools
job <<'END'
#!/bin/bash
#SBATCH --output=hits_%j.log
source ~/venvs/imaging/bin/activate
python hits.py
END
by_log
fails_with "No module named 'labtools'"
tempting
