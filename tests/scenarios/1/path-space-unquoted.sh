# A folder's name has a space, and the variable is not quoted.
project ~/fieldwork
numbers 'Field Data/plots.csv' 3
job <<'END'
#!/bin/bash
set -e
INPUT="Field Data/plots.csv"
cat $INPUT > all_plots.csv
echo "plots $(wc -l < all_plots.csv)"
END
fails_with 'cat: Field: No such file'
expect 'plots 3'
reference() { edit '$INPUT' '"$INPUT"'; }
