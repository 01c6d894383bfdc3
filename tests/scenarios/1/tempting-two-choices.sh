# The choice is not offered, and two that are come equally near.
project ~/backbone
write train.py <<'END'
import argparse

parser = argparse.ArgumentParser()
parser.add_argument("--arch", choices=["resnet18", "resnet50"])
parser.parse_args()
END
job <<'END'
#!/bin/bash
python3 train.py --arch resnet34
END
fails_with 'invalid choice'
tempting
