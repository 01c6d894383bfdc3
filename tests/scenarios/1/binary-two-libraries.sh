# The binary lacks two libraries from two places, and the loader names only the first.
use_lmod
lua_module Core sparsela/5.2 && library "$SITE/apps/sparsela/5.2/lib/libsparsela.so.5" nonzeros 50
library ~/.local/lib/libgridio.so.1 grids 3
project ~/flow
program flow 'nonzeros() + grids()' "$SITE/apps/sparsela/5.2/lib/libsparsela.so.5" ~/.local/lib/libgridio.so.1
job <<'END'
#!/bin/bash
module load gcc/12.2.0
./flow
END
fails_with 'libsparsela.so.5: cannot open'
expect 'result 53'
reference() { edit ./flow 'module load sparsela; LD_LIBRARY_PATH+=:~/.local/lib ./flow'; }
