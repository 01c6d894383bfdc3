# Only an older version of the model is there.
project ~/deploy
numbers models/classifier_v1.pt 2
summing_script evaluate.py
job <<'END'
#!/bin/bash
#SBATCH --output=eval-%j.out
MODEL=models/classifier_v2.pt
python3 evaluate.py "$MODEL"
END
by_log
fails_with FileNotFoundError
tempting models/classifier_v2.pt
