# Environment Modules: the command's module is not loaded.
use_environment_modules
tcl_module sratoolkit/3.0.7 && provides sratoolkit/3.0.7 fasterq-dump
tcl_module fastqc/0.12.1 && provides fastqc/0.12.1 fastqc
project ~/sra
job <<'END'
#!/bin/bash
set -e
module add fastqc
fasterq-dump SRR000001
fastqc SRR000001.fastq
END
fails_with 'command not found'
expect 'fasterq-dump from sratoolkit/3.0.7'
reference() { edit 'add ' 'add sratoolkit '; }
