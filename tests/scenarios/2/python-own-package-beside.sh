# The user's package is one folder above the job, and the PYTHONPATH is misspelt.
write ~/code/seismo/waveforms/__init__.py <<<'RATE = 100'
project ~/code/seismo/jobs
write pick.py <<<$'import waveforms\n\nprint("rate", waveforms.RATE)'
job <<'END'
#!/bin/bash
export PYTHONPATH=$HOME/code/siesmo:$PYTHONPATH
python3 pick.py
END
fails_with "No module named 'waveforms'"
expect 'rate 100'
reference() { edit siesmo seismo; }
