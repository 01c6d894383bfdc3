# The input is in the login node's /tmp.
project ~/images
numbers "$LOCAL/labels.txt" 5
login_only "$LOCAL"
summing_script labels.py
job <<END
#!/bin/bash
#SBATCH --job-name=labels
python3 labels.py $LOCAL/labels.txt
END
fails_with FileNotFoundError
expect 'total 15'
reference() { cp "$LOCAL/labels.txt" . && edit "$LOCAL/" ''; }
