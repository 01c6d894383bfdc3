# conda activate is used in a shell that has not loaded conda's functions.
use_conda
conda_env ~/.conda/envs/dl 3.12 pytorch
project ~/bert
importing_script finetune.py torch
job <<'END'
#!/bin/bash
#SBATCH --job-name=finetune
conda activate dl
python finetune.py
END
fails_with 'conda init'
expect 'torch 2.5.1'
reference() { edit 'conda activate' "source $CONDA_BASE/etc/profile.d/conda.sh; conda activate"; }
