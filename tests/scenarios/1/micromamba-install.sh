# A micromamba environment lacks h5py, and there is no conda.
use_micromamba
conda_env ~/micromamba/envs/waves 3.12 numpy
project ~/ligo
importing_script strain.py numpy h5py
job <<'END'
#!/bin/bash
eval "$(micromamba shell hook --shell bash)"
micromamba activate waves
python strain.py
END
fails_with "No module named 'h5py'"
expect 'h5py 3.12.1'
reference() { micromamba install -y -n waves h5py; }
