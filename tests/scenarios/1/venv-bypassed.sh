# The venv is activated, but the system's interpreter is named in full.
venv ~/venv labtools
project ~/lab
importing_script measure.py labtools
job <<'END'
#!/bin/bash
. ~/venv/bin/activate
/usr/bin/python3 measure.py
END
fails_with "No module named 'labtools'"
expect 'labtools 0.7.1'
reference() { edit /usr/bin/python3 python; }
