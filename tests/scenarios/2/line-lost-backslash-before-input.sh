# The line before the last has lost its backslash, so the input is run as a command.
project ~/ranking
numbers scores.txt 12
job <<'END'
#!/bin/bash
#SBATCH --output=rank.%j.log
sort --numeric-sort \
     --reverse \
     --output=ranked.txt
     scores.txt
head -n 1 ranked.txt
END
by_log
fails_with 'scores.txt: command not found'
expect 12
reference() { edit "=ranked.txt" "=ranked.txt \\"; }
