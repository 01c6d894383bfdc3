# The unset variable is as near to one that is set as to another, and both folders have the file.
project ~/pairs
numbers site_a/obs.txt 2 && numbers site_b/obs.txt 3
summing_script compare.py
job <<'END'
#!/bin/bash
DIR_A=$PWD/site_a
DIR_B=$PWD/site_b
python3 compare.py $DIR_/obs.txt
END
fails_with "'/obs.txt'"
tempting
