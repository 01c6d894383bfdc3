# The input that the shell redirects has been compressed.
project ~/logs
numbers "$SCRATCH/access/requests.tsv" 9 && gzip "$SCRATCH/access/requests.tsv"
job <<'END'
#!/bin/bash
IN=$SCRATCH/access/requests.tsv
awk 'END { print "requests", NR }' < "$IN"
END
fails_with 'No such file'
expect 'requests 9'
reference() { gunzip "$SCRATCH/access/requests.tsv.gz"; }
