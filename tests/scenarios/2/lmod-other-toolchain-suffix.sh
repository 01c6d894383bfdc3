# The site's version has a toolchain after it, and the script names another toolchain.
use_lmod
lua_module Core STAR/2.7.11a-GCC-12.2.0 && provides STAR/2.7.11a-GCC-12.2.0 STAR
lua_module Core STAR/2.6.1d-GCC-8.2.0 && provides STAR/2.6.1d-GCC-8.2.0 STAR
project ~/splice
job <<'END'
#!/bin/bash
STAR_VERSION=2.7.11a-GCC-11.3.0
module load "STAR/${STAR_VERSION}"
STAR --runThreadN 1
END
fails_with 'module(s) are unknown'
expect 'STAR from STAR/2.7.11a-GCC-12.2.0'
reference() { edit 11.3.0 12.2.0; }
