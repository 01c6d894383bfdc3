# Under set -u, a misspelt variable of Slurm's ends the job.
project ~/sweep
numbers seeds.txt 3
job <<'END'
#!/bin/bash
set -euo pipefail
echo "seeds $(wc -l < "${SLURM_SUBMITDIR}/seeds.txt")" > count.txt
cd "${SLURM_SUBMITDIR}"
cat count.txt
END
fails_with 'unbound variable'
expect 'seeds 3'
reference() { edit SLURM_SUBMITDIR SLURM_SUBMIT_DIR; }
