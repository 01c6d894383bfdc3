# A venv made by uv has no pip to install the missing package with.
use_uv
project ~/scraper
uv venv -q && uv pip install -q tqdm
importing_script parse.py tqdm bs4
job <<'END'
#!/bin/bash
#SBATCH --job-name=parse
source .venv/bin/activate
python parse.py
END
fails_with "No module named 'bs4'"
expect 'beautifulsoup4 4.12.3'
reference() { uv pip install beautifulsoup4; }
