# Two other venvs have the missing package, and only one has the other imports too.
venv ~/envs/base numpy
venv ~/envs/plots labtools matplotlib
venv ~/envs/climate labtools xarray cellsort
project ~/era5
importing_script regrid.py labtools xarray cellsort
job <<'END'
#!/bin/bash
#SBATCH -J regrid
#SBATCH -o regrid.%j.out
set -e
ENV=base
source "$HOME/envs/$ENV/bin/activate"
srun python regrid.py
END
by_log
fails_with "No module named 'labtools'"
expect 'cellsort 1.1.0'
reference() { edit ENV=base ENV=climate; }
