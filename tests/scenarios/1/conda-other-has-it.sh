# The job activates one conda environment, and the package is in another.
use_conda
conda_env ~/.conda/envs/qc 3.12
conda_env ~/.conda/envs/scrna 3.12 scipy
install_into ~/.conda/envs/scrna cellsort
project ~/atlas
importing_script cluster.py cellsort scipy
job <<END
#!/bin/bash
#SBATCH --job-name=cluster
source $CONDA_BASE/etc/profile.d/conda.sh
conda activate qc
python cluster.py
END
fails_with "No module named 'cellsort'"
expect 'cellsort 1.1.0'
reference() { edit 'activate qc' 'activate scrna'; }
