# The module is loaded before the compiler that reveals it.
use_lmod
project ~/netcdf
job <<'END'
#!/bin/bash
module load nco/5.1.9
module load gcc/13.2.0
ncks -v tas in.nc out.nc
END
fails_with 'cannot be loaded as requested'
expect 'ncks from nco/5.1.9'
reference() { edit 'load nco' 'load gcc/13.2.0 nco'; }
