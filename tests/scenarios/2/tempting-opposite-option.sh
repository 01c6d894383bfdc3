# The option does not exist, and the nearest one means the opposite.
project ~/filter
write filter.py <<'END'
import argparse

parser = argparse.ArgumentParser()
parser.add_argument("--min-length", type=int)
parser.parse_args()
END
job <<'END'
#!/bin/bash
python3 filter.py --max-length 500
END
fails_with 'unrecognized arguments'
tempting
