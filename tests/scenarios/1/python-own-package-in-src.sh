# The user's own package is in src/, which is not on the path.
project ~/galaxy
write src/galfit/__init__.py <<<'def fit(): print("chi2 1.02")'
write scripts/run_fit.py <<<$'from galfit import fit\n\nfit()'
job <<'END'
#!/bin/bash
#SBATCH --job-name=galfit
python3 scripts/run_fit.py
END
fails_with "No module named 'galfit'"
expect 'chi2 1.02'
reference() { edit python3 'PYTHONPATH=src python3'; }
