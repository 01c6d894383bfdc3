# The alignment is gone, and its index remains.
project ~/coverage
numbers aligned/patient.bam.bai 2
job <<'END'
#!/bin/bash
md5sum aligned/patient.bam
END
fails_with 'No such file'
tempting aligned/patient.bam
