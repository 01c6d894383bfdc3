# Two other venvs have every import, in different versions.
venv ~/venvs/default
venv ~/venvs/paper1 labtools==0.3.0
venv ~/venvs/paper2 labtools==0.7.1
project ~/figures
importing_script figure.py labtools
job <<'END'
#!/bin/bash
source ~/venvs/default/bin/activate
python figure.py
END
fails_with "No module named 'labtools'"
tempting
