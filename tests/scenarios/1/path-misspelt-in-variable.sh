# A misspelt file name reaches sort through two variables.
project ~/rnaseq
numbers counts/expression_matrix.tsv 7
numbers counts/metadata.tsv 2
mkdir logs
job <<'END'
#!/bin/bash
#SBATCH -J top-genes
#SBATCH -o logs/%x-%j.out
#SBATCH -e logs/%x-%j.err
set -euo pipefail

DIR="$HOME/rnaseq/counts"
MATRIX="expresion_matrix.tsv"

sort -rn "${DIR}/${MATRIX}" > ranked.tsv
echo "top $(head -n1 ranked.tsv)"
END
by_log
fails_with 'sort: cannot read'
expect 'top 7'
reference() { edit expresion expression; }
