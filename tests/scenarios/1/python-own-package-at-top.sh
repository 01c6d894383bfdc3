# A program in experiments/ imports a package at the project's top.
project ~/rl
venv .venv numpy
write utils/__init__.py </dev/null
write utils/seeding.py <<<'SEED = 7'
write experiments/ppo.py <<<$'import numpy\nfrom utils.seeding import SEED\n\nprint("seed", SEED)'
job <<'END'
#!/bin/bash
#SBATCH -o ppo_%j.out
source .venv/bin/activate
srun python experiments/ppo.py
END
by_log
fails_with "No module named 'utils'"
expect 'seed 7'
reference() { edit experiments/ppo.py '-m experiments.ppo'; }
