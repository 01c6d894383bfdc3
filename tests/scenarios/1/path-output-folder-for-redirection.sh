# The shell redirects into a folder that does not exist.
project ~/variants
numbers calls.txt 9
job <<'END'
#!/bin/bash
#SBATCH --job-name=count
OUT=results/summary
wc -l < calls.txt > "$OUT/n_calls.txt"
END
fails_with 'No such file'
expect 9 results/summary/n_calls.txt
reference() { mkdir -p results/summary; }
