import sys

with open(sys.argv[1]) as rows:
    print("total", sum(int(row) for row in rows))
