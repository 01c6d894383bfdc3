# $SAMPLE_sorted is taken for one variable's name.
project ~/exome
numbers bam/tumour_sorted.bam 3
job <<'END'
#!/bin/bash
SAMPLE=tumour
set -e
wc -l bam/$SAMPLE_sorted.bam
END
fails_with 'bam/.bam'
expect '3 bam/tumour_sorted.bam'
reference() { edit '$SAMPLE_' '${SAMPLE}_'; }
