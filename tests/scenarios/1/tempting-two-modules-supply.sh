# Two different programs' modules have a command of that name.
use_lmod
lua_module Core mpich/4.1 && provides mpich/4.1 mpiexec.hydra
lua_module Core intel-mpi/2021.9 && provides intel-mpi/2021.9 mpiexec.hydra
project ~/ring
job <<'END'
#!/bin/bash
mpiexec.hydra -n 1 hostname
END
fails_with 'command not found'
tempting
