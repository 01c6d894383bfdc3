# A venv and a conda environment both have the command.
use_conda
venv ~/venvs/flow cellsort
conda_env ~/.conda/envs/cyto 3.12
install_into ~/.conda/envs/cyto cellsort
project ~/facs
job <<'END'
#!/bin/bash
cellsort --gates gates.json
END
fails_with 'command not found'
tempting
