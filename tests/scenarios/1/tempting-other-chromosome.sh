# chrY is one letter from chrX.
project ~/imputation
numbers vcf/cohort.chrX.vcf 3
job <<'END'
#!/bin/bash
grep -c '' vcf/cohort.chrY.vcf
END
fails_with 'No such file'
tempting vcf/cohort.chrY.vcf
