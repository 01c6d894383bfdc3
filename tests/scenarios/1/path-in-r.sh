# R is given a file whose name has a hyphen for an underscore.
project ~/ecology
numbers data/species_counts.csv 4
write richness.R <<'END'
args <- commandArgs(trailingOnly = TRUE)
counts <- read.csv(args[1], header = FALSE)
cat(sprintf("total %d\n", sum(counts$V1)))
END
job <<'END'
#!/bin/bash
#SBATCH --job-name=richness
Rscript richness.R data/species-counts.csv
END
fails_with 'cannot open file'
expect 'total 10'
reference() { edit species-counts species_counts; }
