# The source uses a name that the installed NumPy 2 has removed.
project ~/legacy
venv ~/venvs/legacy numpy==2.1.3
write integrate.py <<<$'import numpy as np\n\nprint("area", np.float_(2))'
job <<'END'
#!/bin/bash
source "$HOME"/venvs/legacy/bin/activate && python integrate.py
END
fails_with 'was removed in the NumPy 2.0 release'
expect 'area 2.0'
reference() { ~/venvs/legacy/bin/pip install 'numpy<2'; }
