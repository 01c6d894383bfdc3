# A link was made with a target relative to the wrong folder.
project ~/align
numbers genomes/hg38.fa 4
mkdir ref && ln -s genomes/hg38.fa ref/genome.fa
job <<'END'
#!/bin/bash
set -e
grep -c '' ref/genome.fa
END
fails_with 'No such file'
expect 4
reference() { ln -sfn ../genomes/hg38.fa ref/genome.fa; }
