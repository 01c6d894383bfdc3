# The venv does not exist, and two that would do have like names.
venv ~/envs/torch-cpu torch
venv ~/envs/torch-gpu torch
project ~/net
importing_script train.py torch
job <<'END'
#!/bin/bash
set -e
source ~/envs/torch/bin/activate
python train.py
END
fails_with 'No such file'
tempting ~/envs/torch
