# The home has bytes to spare, but the small files of pip's cache have used up its inodes.
small_home
mkdir -p ~/.cache/pip/http-v2 ~/frames
touch ~/.cache/pip/http-v2/{1..580}
project "$SCRATCH/movie"
job <<'END'
#!/bin/bash
set -e
for i in $(seq 50); do
    echo "$i" > "$HOME/frames/frame_$i.txt"
done
echo "frames $(ls ~/frames | wc -l)"
END
fails_with 'No space left on device'
expect 'frames 50'
reference() { rm -r ~/.cache/pip; }
