# The R package is in a personal library that the job does not name.
r_library ~/R/library labstats
project ~/trial
write model.R <<<$'library(labstats)\ndescribe()'
job <<'END'
#!/bin/bash
#SBATCH --job-name=model
Rscript model.R
END
fails_with 'there is no package called'
expect 'labstats 1.2.0'
reference() { edit Rscript 'R_LIBS_USER=~/R/library Rscript'; }
