# A `from` import needs scikit-image, in a venv on scratch.
venv "$SCRATCH/envs/seg" numpy scipy
project ~/nuclei
write segment.py <<<$'import numpy as np\nfrom skimage import describe\n\ndescribe()'
job <<'END'
#!/bin/bash
VENV=$SCRATCH/envs/seg
source $VENV/bin/activate
srun python3 segment.py
END
fails_with "No module named 'skimage'"
expect 'scikit-image 0.24.0'
reference() { "$SCRATCH/envs/seg/bin/pip" install scikit-image; }
