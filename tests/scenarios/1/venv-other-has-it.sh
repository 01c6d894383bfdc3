# The activated venv lacks two imports, one in no index, and another venv has them.
venv ~/venvs/ml numpy torch
venv ~/venvs/analysis pandas labtools
project ~/paper
importing_script summarise.py numpy pandas labtools
mkdir logs
job <<'END'
#!/bin/bash
#SBATCH --job-name=summarise
#SBATCH --output=logs/%x-%j.out

source ~/venvs/ml/bin/activate
python summarise.py
END
fails_with "No module named 'pandas'"
expect 'labtools 0.7.1'
reference() { edit venvs/ml venvs/analysis; }
