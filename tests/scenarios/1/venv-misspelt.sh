# The venv's name is misspelt, and the job goes on with the system's Python.
venv ~/.virtualenvs/torch-gpu torch labtools
venv ~/.virtualenvs/docs
project ~/gan
importing_script train.py labtools torch
job <<'END'
#!/bin/bash
#SBATCH --job-name=gan
source ~/.virtualenvs/torch_gpu/bin/activate
python3 train.py
END
fails_with 'activate: No such file'
expect 'torch 2.5.1'
reference() { edit torch_gpu torch-gpu; }
