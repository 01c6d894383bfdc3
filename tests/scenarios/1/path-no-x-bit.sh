# A helper script is not executable.
project ~/pipeline
tool scripts/preprocess.sh 'preprocessed 12 files' && chmod -x scripts/preprocess.sh
job <<'END'
#!/bin/bash
#SBATCH -o pre.%j.log
set -e
./scripts/preprocess.sh raw/
END
by_log
fails_with 'Permission denied'
expect 'preprocessed 12 files'
reference() { chmod +x scripts/preprocess.sh; }
