# A uv project does not list dotenv's package, and the job goes through uv run.
use_uv
project ~/agent
printf '%s\n' '[project]' 'name = "agent"' 'version = "0.1.0"' 'requires-python = ">=3.11"' 'dependencies = ["tqdm"]' >pyproject.toml
uv sync -q
importing_script main.py tqdm dotenv
job <<'END'
#!/bin/bash
#SBATCH --job-name=agent
uv run main.py
END
fails_with "No module named 'dotenv'"
expect 'python-dotenv 1.0.1'
reference() { uv add python-dotenv; }
