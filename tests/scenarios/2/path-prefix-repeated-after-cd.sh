# The script changes into a folder, and still puts its name before the input.
project ~/docking
numbers run1/ligands.smi 4
job <<'END'
#!/bin/bash
cd run1 || exit 1
read -r n < <(wc -l < run1/ligands.smi) || exit 1
echo "ligands $n"
END
fails_with 'No such file'
expect 'ligands 4'
reference() { edit run1/ligands ligands; }
