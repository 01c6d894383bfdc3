# Two imports are missing, both under other names, and Python stops at the first.
venv ~/venvs/vision numpy
project ~/cells
importing_script classify.py numpy sklearn PIL
job <<'END'
#!/bin/bash
set -eu
PY=$HOME/venvs/vision/bin/python
$PY classify.py
END
fails_with "No module named 'sklearn'"
expect 'pillow 11.0.0'
reference() { ~/venvs/vision/bin/pip install scikit-learn pillow; }
