# The input is one folder deeper than the script says.
project ~/ocean
numbers data/raw/buoy_temperatures.txt 6
numbers data/README 1
job <<'END'
#!/bin/bash
#SBATCH --job-name=mean
#SBATCH --output=%x.%j.out
awk '{ s += $1 } END { print "mean", s / NR }' data/buoy_temperatures.txt
END
by_log
fails_with 'No such file'
expect 'mean 3.5'
reference() { edit data/ data/raw/; }
