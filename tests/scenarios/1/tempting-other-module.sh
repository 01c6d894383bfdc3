# The module is not installed, and one with a like name is another program.
use_environment_modules
tcl_module vcftools/0.1.16 && provides vcftools/0.1.16 vcftools
project ~/snps
job <<'END'
#!/bin/bash
set -e
module load bcftools/1.19
bcftools view calls.bcf
END
fails_with 'Unable to locate a modulefile'
tempting
