# The conda environment's name is misspelt.
use_conda
conda_env ~/.conda/envs/geospatial 3.12 xarray
project ~/dem
importing_script slope.py xarray
job <<'END'
#!/bin/bash
#SBATCH --output=slope-%j.out
set -e
eval "$(conda shell.bash hook)"
conda activate geospacial
python slope.py
END
by_log
fails_with 'Could not find conda environment'
expect 'xarray 2024.10.0'
reference() { edit geospacial geospatial; }
