# The command is in a venv that the job does not activate.
venv ~/venvs/qc multiqc
venv ~/venvs/plots matplotlib
project ~/run42
job <<'END'
#!/bin/bash
#SBATCH --output=report-%j.txt
multiqc . --outdir report
END
by_log
fails_with 'command not found'
expect 'multiqc 1.25.1'
reference() { edit multiqc '~/venvs/qc/bin/multiqc'; }
