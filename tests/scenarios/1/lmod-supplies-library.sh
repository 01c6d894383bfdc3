# The binary needs the library of the older of two modules.
use_lmod
lua_module Core meshkit/2.4 && library "$SITE/apps/meshkit/2.4/lib/libmeshkit.so.2" cells 24
lua_module Core meshkit/3.1 && library "$SITE/apps/meshkit/3.1/lib/libmeshkit.so.3" cells 31
project ~/fem
program solve 'cells()' "$SITE/apps/meshkit/2.4/lib/libmeshkit.so.2"
job <<'END'
#!/bin/bash
#SBATCH --job-name=fem
srun ./solve
END
fails_with 'error while loading shared libraries'
expect 'result 24'
reference() { edit srun 'module load meshkit/2.4; srun'; }
