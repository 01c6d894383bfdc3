# Only the compressed input exists, and the program reads plain text.
project ~/reads
numbers fastq/lane1.fastq 8 && gzip fastq/lane1.fastq
summing_script stats.py
job <<'END'
#!/bin/bash
#SBATCH --job-name=stats
#SBATCH --cpus-per-task=1
python3 stats.py fastq/lane1.fastq
END
by_log
fails_with FileNotFoundError
expect 'total 36'
reference() { gunzip -k fastq/lane1.fastq.gz; }
