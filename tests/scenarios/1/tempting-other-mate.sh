# The second file of a pair of reads is missing.
project ~/paired
numbers reads/liver_R1.fastq 4
job <<'END'
#!/bin/bash
set -e
paste reads/liver_R1.fastq reads/liver_R2.fastq
END
fails_with 'No such file'
tempting reads/liver_R2.fastq
