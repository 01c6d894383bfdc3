# The binary finds its own library, which needs one from a module below the loaded compiler.
use_lmod
lua_module Compiler/gcc/12.2.0 quadpk/1.3 && library "$SITE/apps/quadpk/1.3/lib/libquadpk.so.1" nodes 13
project ~/scatter
library lib/libamplitude.so.0 terms 8 "$SITE/apps/quadpk/1.3/lib/libquadpk.so.1"
program xsec 'terms()' lib/libamplitude.so.0 -Wl,-rpath,'$ORIGIN/lib',-rpath-link,"$SITE/apps/quadpk/1.3/lib"
job <<'END'
#!/bin/bash
module load gcc/12.2.0
./xsec
END
fails_with 'libquadpk.so.1: cannot open'
expect 'result 8'
reference() { edit 12.2.0 '12.2.0 quadpk'; }
