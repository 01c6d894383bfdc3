# NumPy was upgraded beyond what the installed numba allows.
venv ~/venvs/sim numba==0.59.1
install_into ~/venvs/sim numpy==2.1.3
project ~/lattice
write kernel.py <<<$'import numba\n\nprint("compiled")'
job <<'END'
#!/bin/bash
source ~/venvs/sim/bin/activate
python kernel.py
END
fails_with 'Numba needs NumPy 1.26 or less'
expect compiled
reference() { ~/venvs/sim/bin/pip install 'numpy<1.27'; }
