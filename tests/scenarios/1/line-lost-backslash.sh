# One line of a long command has lost its backslash, so the program runs with a default.
project ~/tuning
write tune.py <<'END'
import argparse

parser = argparse.ArgumentParser()
parser.add_argument("--model")
parser.add_argument("--batch-size")
parser.add_argument("--seed", default=0)
print("seed", parser.parse_args().seed)
END
job <<'END'
#!/bin/bash
#SBATCH --output=tune-%j.out
python3 tune.py \
  --model resnet50 \
  --batch-size 64
  --seed 3
END
by_log
fails_with '--seed: command not found'
expect 'seed 3'
reference() { edit 64 "64 \\"; }
