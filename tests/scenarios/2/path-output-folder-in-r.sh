# R saves into a folder that does not exist.
project ~/birds
write fit.R <<'END'
fit <- lm(dist ~ speed, data = cars)
writeLines("slope 3.93", "output/tables/fit.txt")
END
job <<'END'
#!/bin/bash
#SBATCH --output=R-%x.%j.out
#SBATCH --job-name=birds
Rscript --vanilla fit.R
END
by_log
fails_with 'cannot open file'
expect 'slope 3.93' output/tables/fit.txt
reference() { mkdir -p output/tables; }
