# A quoted ~ is not expanded.
project ~/nlp
numbers ~/corpora/tokens.txt 6
summing_script count.py
job <<'END'
#!/bin/bash
#SBATCH --job-name=tokens
#SBATCH --output=%x_%j.out
CORPUS="~/corpora/tokens.txt"
python3 count.py "$CORPUS"
END
by_log
fails_with "'~/corpora/tokens.txt'"
expect 'total 21'
reference() { edit '"~/' '"$HOME/'; }
