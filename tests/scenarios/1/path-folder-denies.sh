# After chmod 644 on everything, one of the user's own folders cannot be entered.
project ~/fmri
numbers data/sub-01/volumes.txt 4
chmod 644 data/sub-01
summing_script glm.py
job <<'END'
#!/bin/bash
python3 glm.py data/sub-01/volumes.txt
END
fails_with PermissionError
expect 'total 10'
reference() { chmod u+x data/sub-01; }
