# The interpreter of the wrong venv is named, and the import is in a helper module.
venv ~/pyenvs/teaching numpy matplotlib
venv ~/pyenvs/research numpy labtools
project ~/kinetics
importing_script helpers.py labtools
write main.py <<<$'import os\nimport numpy as np\n\nimport helpers'
job <<'END'
#!/bin/bash
#SBATCH --output=kinetics_%j.txt
PYTHON="${HOME}/pyenvs/teaching/bin/python3"
time "$PYTHON" main.py
END
by_log
fails_with "No module named 'labtools'"
expect 'labtools 0.7.1'
reference() { edit teaching research; }
