# The input is on scratch, which the container does not see.
use_apptainer
project ~/assembly
numbers "$SCRATCH/reads/contigs.txt" 3
ln -s "$KIT/container/image" tools
job <<'END'
#!/bin/bash
#SBATCH --job-name=contigs
apptainer exec tools \
    awk '{ s += $1 } END { print "total", s }' $SCRATCH/reads/contigs.txt
END
fails_with 'No such file'
expect 'total 6'
reference() { edit 'exec ' 'exec --bind $SCRATCH '; }
