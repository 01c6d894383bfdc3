# No environment has yaml, whose package is PyYAML.
project ~/sweeps
venv env numpy
importing_script launch.py numpy yaml
job <<'END'
#!/bin/bash
#SBATCH --output=sweep-%j.out
source env/bin/activate
python launch.py
END
by_log
fails_with "No module named 'yaml'"
expect 'PyYAML 6.0.2'
reference() { env/bin/pip install pyyaml; }
