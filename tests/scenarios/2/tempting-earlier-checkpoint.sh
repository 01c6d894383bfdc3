# The checkpoint to resume from was never written, and an earlier one was.
project ~/diffusion
numbers ckpt/step_009000.pt 2
summing_script resume.py
job <<'END'
#!/bin/bash
STEP=010000
srun python3 resume.py "ckpt/step_${STEP}.pt"
END
fails_with FileNotFoundError
tempting ckpt/step_010000.pt
