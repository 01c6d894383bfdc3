# The package comes from a module that the job does not load.
use_lmod
lua_module Core py-labtools/0.7.1 'prepend_path("PYTHONPATH", pathJoin(root, "lib/python3.11/site-packages"))'
python3 -m zipfile -e "$KIT"/packages/private/labtools-0.7.1-*.whl "$SITE/apps/py-labtools/0.7.1/lib/python3.11/site-packages"
project ~/assay
importing_script dose.py labtools
job <<'END'
#!/bin/bash
#SBATCH --job-name=dose
module purge
python3 dose.py
END
fails_with "No module named 'labtools'"
expect 'labtools 0.7.1'
reference() { edit purge 'load py-labtools'; }
