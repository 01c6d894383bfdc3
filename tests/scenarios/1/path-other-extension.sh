# The configuration is config.yaml, and the script asks for config.yml.
project ~/train
numbers configs/baseline.yaml 3
summing_script train.py
job <<'END'
#!/bin/bash
#SBATCH --output=train_%j.log
echo "Starting on $(hostname) at $(date)"
srun python3 -u train.py \
    configs/baseline.yml
echo "Finished at $(date)"
END
fails_with FileNotFoundError
expect 'total 6'
reference() { edit .yml .yaml; }
