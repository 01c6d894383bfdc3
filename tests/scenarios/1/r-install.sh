# The job's R library lacks a package from CRAN.
r_library ~/Rlibs optparse
project ~/meadow
write ordination.R <<<$'library(vegan)\ndescribe()'
job <<'END'
#!/bin/bash
export R_LIBS_USER=$HOME/Rlibs
Rscript --no-save ordination.R
END
fails_with 'there is no package called'
expect 'vegan 1.2.0'
reference() { Rscript -e 'install.packages("vegan", lib = "~/Rlibs")'; }
