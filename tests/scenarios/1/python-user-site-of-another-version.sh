# pip install --user was run with one Python module, and the job loads another.
use_lmod
for version in 3.9 3.12; do lua_module Core "python/$version" && python_module_files "python/$version" "$version"; done
"$SITE/apps/python/3.9/bin/python" -m pip install -q --user -f "$KIT/packages/private" labtools
project ~/assay
importing_script plate.py labtools
job <<'END'
#!/bin/bash
module load python/3.12
python plate.py
END
fails_with "No module named 'labtools'"
expect 'labtools 0.7.1'
reference() { edit 3.12 3.9; }
