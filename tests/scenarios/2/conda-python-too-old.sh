# The source needs Python 3.11's tomllib, and only the other conda environment is that new.
use_conda
conda_env ~/.conda/envs/legacy 3.9 tqdm
conda_env ~/.conda/envs/current 3.12 tqdm
project ~/ingest
write ingest.py <<<$'import tomllib\nimport tqdm\n\nprint("rows", tomllib.loads("rows = 5")["rows"])'
job <<END
#!/bin/bash
. "$CONDA_BASE/etc/profile.d/conda.sh"
conda activate legacy
python ingest.py
END
fails_with "No module named 'tomllib'"
expect 'rows 5'
reference() { edit legacy current; }
