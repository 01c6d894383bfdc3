# The script uses bash's arrays under #!/bin/sh.
project ~/scan
job <<'END'
#!/bin/sh
#SBATCH --job-name=scan
TEMPS=(280 300 320)
echo "temperature ${TEMPS[1]}"
END
fails_with 'Syntax error'
expect 'temperature 300'
reference() { edit /bin/sh /bin/bash; }
