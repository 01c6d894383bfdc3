# pip's cache has filled the home, where the job saves its result.
small_home
mkdir -p ~/.cache/pip/http-v2/a ~/results
head -c 7800K /dev/zero >~/.cache/pip/http-v2/a/3f9c.body
project "$SCRATCH/embed"
write embed.py <<'END'
from pathlib import Path

(Path.home() / "results" / "vectors.bin").write_bytes(bytes(1 << 20))
print("saved vectors")
END
job <<'END'
#!/bin/bash
#SBATCH --job-name=embed
python3 embed.py
END
fails_with 'No space left on device'
expect 'saved vectors'
reference() { rm -r ~/.cache/pip; }
