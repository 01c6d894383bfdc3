# Under #!/bin/sh there is no `source`, so the venv is not activated.
venv ~/env labtools
project ~/titration
importing_script curve.py labtools
job <<'END'
#!/bin/sh
#SBATCH --time=2
source $HOME/env/bin/activate
python3 curve.py
END
fails_with 'source: not found'
expect 'labtools 0.7.1'
reference() { edit /bin/sh /bin/bash; }
