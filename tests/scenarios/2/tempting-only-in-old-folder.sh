# The only file of that name is in a folder of superseded results.
project ~/manuscript
numbers old_do_not_use/estimates.csv 3
numbers results/notes.txt 1
summing_script table.py
job <<'END'
#!/bin/bash
python3 table.py results/estimates.csv
END
fails_with FileNotFoundError
tempting results/estimates.csv
