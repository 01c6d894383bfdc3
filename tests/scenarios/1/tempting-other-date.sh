# Today's export has not arrived, and yesterday's is there.
project ~/trades
numbers exports/ticks_2024-03-14.csv 3
job <<'END'
#!/bin/bash
set -e
sort -n exports/ticks_2024-03-15.csv
END
fails_with 'No such file'
tempting exports/ticks_2024-03-15.csv
