# Environment Modules: the name is misspelt.
use_environment_modules
tcl_module bowtie2/2.5.1 && provides bowtie2/2.5.1 bowtie2
tcl_module bedtools/2.31.0
project ~/chip
job <<'END'
#!/bin/bash
module load bedtools/2.31.0
module load bowite2/2.5.1
bowtie2 -x index -U reads.fq
END
fails_with 'Unable to locate a modulefile'
expect 'bowtie2 from bowtie2/2.5.1'
reference() { edit bowite2 bowtie2; }
