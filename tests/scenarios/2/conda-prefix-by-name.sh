# An environment that was made with --prefix is activated by its name.
use_conda
conda_env "$SCRATCH/conda/variants" 3.12 pysam
project ~/calls
importing_script depth.py pysam
job <<'END'
#!/bin/bash
#SBATCH --job-name=depth
eval "$(conda shell.bash hook)"
conda activate variants
python3 depth.py
END
fails_with 'Could not find conda environment'
expect 'pysam 0.22.1'
reference() { edit 'activate ' 'activate $SCRATCH/conda/'; }
