# The module is SAMtools, and the script loads samtools.
use_lmod
project ~/bam
job <<'END'
#!/bin/bash
#SBATCH --job-name=index
module load samtools/1.17
samtools index aligned.bam
END
fails_with 'module(s) are unknown'
expect 'samtools from SAMtools/1.17'
reference() { edit samtools/ SAMtools/; }
