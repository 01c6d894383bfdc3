# Results are copied to a folder on scratch that was never made.
project ~/cfd
job <<'END'
#!/bin/bash
set -e
echo "drag 0.31" > forces.dat
cp forces.dat "$SCRATCH/cfd_results/forces.dat"
END
fails_with 'cannot create regular file'
expect 'drag 0.31' "$SCRATCH/cfd_results/forces.dat"
reference() { mkdir "$SCRATCH/cfd_results"; }
