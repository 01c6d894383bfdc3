# The default module now has a newer library than the binary was linked to.
use_environment_modules
tcl_module specfun/1.8 && library "$SITE/apps/specfun/1.8/lib/libspecfun.so.18" order 18
tcl_module specfun/2.0 && library "$SITE/apps/specfun/2.0/lib/libspecfun.so.20" order 20
project ~/bessel
program a.out 'order()' "$SITE/apps/specfun/1.8/lib/libspecfun.so.18"
job <<'END'
#!/bin/bash
module load specfun
./a.out
END
fails_with 'libspecfun.so.18: cannot open'
expect 'result 18'
reference() { edit specfun specfun/1.8; }
