# The option has an underscore where the usage text has a hyphen.
project ~/vit
write train.py <<'END'
import argparse

parser = argparse.ArgumentParser()
parser.add_argument("--batch-size", type=int, default=8)
parser.add_argument("--num-workers", type=int, default=0)
print("batch", parser.parse_args().batch_size)
END
job <<'END'
#!/bin/bash
BS=128
srun python3 train.py --num-workers 2 --batch_size "$BS"
END
fails_with 'unrecognized arguments'
expect 'batch 128'
reference() { edit batch_size batch-size; }
