# An input in the middle of an array is missing, so the range is right.
project ~/tiles
for i in 1 3; do numbers "tiles/tile_$i.txt" "$i"; done
summing_script stitch.py
job <<'END'
#!/bin/bash
#SBATCH --array=1-3
python3 stitch.py "tiles/tile_$SLURM_ARRAY_TASK_ID.txt"
END
fails_with tile_2.txt
tempting tiles/tile_2.txt
