# The module is hidden until its compiler is loaded.
use_lmod
project ~/mapping
job <<'END'
#!/bin/bash
ml bwa
bwa mem ref.fa reads.fq
END
fails_with 'cannot be loaded as requested'
expect 'bwa from bwa/0.7.17'
reference() { edit 'ml ' 'ml gcc/12.2.0 '; }
