# A folder in the middle of an --option=value path lacks its s.
project ~/speech
numbers "$SCRATCH/datasets/librispeech/manifest.txt" 6
write asr.py <<'END'
import argparse
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--data-root", type=Path)
manifest = parser.parse_args().data_root / "manifest.txt"
print("utterances", len(manifest.read_text().split()))
END
job <<'END'
#!/usr/bin/env bash
#SBATCH -J asr
set -eo pipefail
srun --ntasks=1 python3 asr.py --data-root="${SCRATCH}/dataset/librispeech"
END
fails_with FileNotFoundError
expect 'utterances 6'
reference() { edit dataset/ datasets/; }
