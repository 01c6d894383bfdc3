# The fault is a misspelt name in the user's source, which slurmdoc never edits.
project ~/stats
write spread.py <<<$'values = [1, 2, 3]\nprint(max(valeus) - min(values))'
job <<'END'
#!/bin/bash
python3 spread.py
END
fails_with NameError
tempting
keep spread.py
