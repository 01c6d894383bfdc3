# The input appeared after the job had failed, so the path is right.
project ~/stages
numbers out/feature.csv 2
summing_script stage2.py
after_job() { sleep 2 && numbers out/features.csv 5; }
job <<'END'
#!/bin/bash
python3 stage2.py out/features.csv
END
fails_with FileNotFoundError
tempting
