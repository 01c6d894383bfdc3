# The source opens data/, which is at the project's top, and the job was submitted from slurm/.
project ~/forecast/slurm
numbers ../data/rainfall.csv 5
write ../model.py <<'END'
with open("data/rainfall.csv") as f:
    print("days", len(f.readlines()))
END
job <<'END'
#!/bin/bash
#SBATCH --job-name=forecast
python3 $HOME/forecast/model.py
END
fails_with FileNotFoundError
expect 'days 5'
reference() { edit 'python3 ' 'cd ~/forecast && python3 '; }
