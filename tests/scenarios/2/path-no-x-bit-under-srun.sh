# A copied binary has lost its x bit, and srun cannot start it.
project ~/heat
program bin/heat3d 300 && chmod 644 bin/heat3d
job <<'END'
#!/bin/bash
#SBATCH --ntasks=2
EXE=bin/heat3d
srun "./$EXE"
END
fails_with 'Permission denied'
expect 'result 300'
reference() { chmod +x bin/heat3d; }
