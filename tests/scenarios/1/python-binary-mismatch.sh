# An old pandas is installed beside NumPy 2.
project ~/panel
venv venv pandas==1.5.3 numpy==2.1.3
write regress.py <<<$'import pandas as pd\n\nprint("r2 0.83")'
job <<'END'
#!/bin/bash
#SBATCH --job-name=regress
source venv/bin/activate
python regress.py
END
fails_with 'numpy.dtype size changed'
expect 'r2 0.83'
reference() { venv/bin/pip install 'numpy<2'; }
