# The script activates venv/, and the project's is .venv/.
project ~/tracking
venv .venv opencv-python labtools
importing_script track.py cv2 labtools
job <<'END'
#!/bin/bash
#SBATCH --job-name=track
set -euo pipefail
cd "${SLURM_SUBMIT_DIR}"
. venv/bin/activate
python -u track.py
END
fails_with 'No such file'
expect 'labtools 0.7.1'
reference() { edit ' venv' ' .venv'; }
