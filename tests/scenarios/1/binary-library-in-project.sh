# The binary's library is in the project's lib/.
project ~/raytrace
library lib/libbvh.so.1 depth 12
program bin/render 'depth()' lib/libbvh.so.1
job <<'END'
#!/bin/bash
#SBATCH -o render-%j.out
./bin/render scene.obj
END
by_log
fails_with 'libbvh.so.1: cannot open'
expect 'result 12'
reference() { edit ./bin 'LD_LIBRARY_PATH=lib ./bin'; }
