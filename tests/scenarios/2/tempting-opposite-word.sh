# tmax is missing, and tmin is two letters away.
project ~/heatwaves
numbers grids/daily_tmin_europe.nc 3
job <<'END'
#!/bin/bash
#SBATCH -o heat-%j.out
set -e
cp grids/daily_tmax_europe.nc "$SCRATCH/"
END
by_log
fails_with 'cannot stat'
tempting grids/daily_tmax_europe.nc
