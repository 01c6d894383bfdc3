# Scratch was purged under a link, and a small test file has a like name.
project ~/climate
mkdir data && ln -s "$SCRATCH/era5/winds.nc" data/winds.nc
numbers tests/winds_small.nc 2
summing_script mean.py
job <<'END'
#!/bin/bash
python3 mean.py data/winds.nc
END
fails_with FileNotFoundError
tempting data/winds.nc
