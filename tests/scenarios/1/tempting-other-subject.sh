# One subject's file is missing, and another subject has one of that name.
project ~/eeg
numbers subjects/s01/events.tsv 3
numbers subjects/s02/signal.edf 3
summing_script epochs.py
job <<'END'
#!/bin/bash
SUBJECT=s02
python3 epochs.py subjects/$SUBJECT/events.tsv
END
fails_with FileNotFoundError
tempting subjects/s02/events.tsv
