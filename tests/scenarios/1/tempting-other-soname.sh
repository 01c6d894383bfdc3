# Only another major version of the library is installed.
use_lmod
lua_module Core tensorio/4.0 && library "$SITE/apps/tensorio/4.0/lib/libtensorio.so.4" rank 4
project ~/dmrg
library libtensorio.so.3 rank 3 && program dmrg 'rank()' ./libtensorio.so.3 && rm libtensorio.so.3
job <<'END'
#!/bin/bash
./dmrg
END
fails_with 'libtensorio.so.3: cannot open'
tempting libtensorio.so.3
