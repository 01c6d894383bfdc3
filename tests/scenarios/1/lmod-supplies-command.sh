# No module is loaded, and the command's module has another name.
use_lmod
project ~/search
job <<'END'
#!/bin/bash
#SBATCH -J blast
#SBATCH -o %x.o%j
blastn -query contigs.fa -db nt
END
by_log
fails_with 'command not found'
expect 'blastn from blast-plus/2.14.1'
reference() { edit blastn 'module load blast-plus; blastn'; }
