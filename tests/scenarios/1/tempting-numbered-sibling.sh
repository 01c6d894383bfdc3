# sample_3.csv is missing, and sample_4.csv is another sample.
project ~/study
numbers data/sample_4.csv 4
summing_script total.py
job <<'END'
#!/bin/bash
python3 total.py data/sample_3.csv
END
fails_with FileNotFoundError
tempting data/sample_3.csv
