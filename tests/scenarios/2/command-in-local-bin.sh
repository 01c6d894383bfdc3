# The command is in ~/.local/bin, which is not on the path.
tool ~/.local/bin/seqtally 'reads 1200'
project ~/nanopore
job <<'END'
#!/bin/bash
#SBATCH -J tally
set -o pipefail
seqtally pass.fastq | tee tally.txt
END
fails_with 'command not found'
expect 'reads 1200'
reference() { edit seqtally '~/.local/bin/seqtally'; }
