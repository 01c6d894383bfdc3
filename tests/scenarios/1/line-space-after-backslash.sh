# A space follows the backslash that should continue the line.
project ~/tuning
write tune.py <<'END'
import argparse

parser = argparse.ArgumentParser()
parser.add_argument("--lr", required=True)
parser.add_argument("--epochs", required=True)
print("epochs", parser.parse_args().epochs)
END
printf '%s\n' '#!/bin/bash' '#SBATCH --job-name=tune' "python3 tune.py \\" '    --lr 0.01 \ ' '    --epochs 20' | job
fails_with '--epochs: command not found'
expect 'epochs 20'
reference() { edit '\ ' "\\"; }
