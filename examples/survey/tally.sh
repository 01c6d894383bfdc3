#!/bin/bash
#SBATCH --job-name=tally
#SBATCH --output=logs/%x-%j.out
#SBATCH --time=10

python3 tally.py Data/responses.csv
