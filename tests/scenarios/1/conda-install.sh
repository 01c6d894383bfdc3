# The conda environment lacks Bio, whose package is biopython.
use_conda
conda_env ~/.conda/envs/phylo 3.12 numpy
project ~/trees
importing_script tree.py numpy Bio
job <<'END'
#!/bin/bash
source "$(conda info --base)/etc/profile.d/conda.sh"
conda activate phylo
python tree.py
END
fails_with "No module named 'Bio'"
expect 'biopython 1.84'
reference() { conda install -y -n phylo -c conda-forge biopython; }
