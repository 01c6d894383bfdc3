# Every task of an array writes an archive into a folder that does not exist.
project ~/archive
numbers day1/a.txt 1 && numbers day2/a.txt 2
job <<'END'
#!/bin/bash
#SBATCH -a 1-2
set -e
day=day$SLURM_ARRAY_TASK_ID
tar cf "tarballs/$day.tar" "$day"
echo "packed $day"
END
fails_with 'Cannot open'
expect 'packed day1'
expect 'packed day2'
reference() { mkdir tarballs; }
