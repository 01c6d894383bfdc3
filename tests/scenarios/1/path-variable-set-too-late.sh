# A variable is used on the line before the one that sets it.
project ~/gwas
numbers cohort/phenotypes.txt 5
summing_script assoc.py
job <<'END'
#!/bin/bash
#SBATCH --job-name=assoc
PHENO="$BASE/cohort/phenotypes.txt"
BASE="$HOME/gwas"

python3 assoc.py "$PHENO"
END
fails_with "'/cohort/phenotypes.txt'"
expect 'total 15'
reference() { edit '$BASE/' '$HOME/gwas/'; }
