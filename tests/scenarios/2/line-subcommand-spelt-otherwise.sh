# The subcommand has the British spelling, and the program the American.
project ~/hyper
write cli.py <<'END'
import argparse

parser = argparse.ArgumentParser()
commands = parser.add_subparsers(dest="command", required=True)
for name in ("prepare", "optimize", "report"):
    commands.add_parser(name).add_argument("--trials")
print("ran", parser.parse_args().command)
END
job <<'END'
#!/bin/bash
set -e
python3 cli.py prepare
python3 cli.py optimise \
    --trials 50
END
fails_with 'invalid choice'
expect 'ran optimize'
reference() { edit optimise optimize; }
