# A choice is given in the wrong case, through a variable.
project ~/vit
write train.py <<'END'
import argparse

parser = argparse.ArgumentParser()
parser.add_argument("--optimizer", choices=["sgd", "adamw", "rmsprop"])
print("using", parser.parse_args().optimizer)
END
job <<'END'
#!/bin/bash
OPTIMIZER=AdamW
python3 train.py --optimizer=$OPTIMIZER
END
fails_with 'invalid choice'
expect 'using adamw'
reference() { edit AdamW adamw; }
