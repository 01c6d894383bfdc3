# The Python source writes into a folder that does not exist.
project ~/cnn
write train.py <<'END'
import os

for epoch in range(3):
    print(f"epoch {epoch} loss {1 / (epoch + 1):.3f}")
with open(os.path.join("checkpoints", "final.txt"), "w") as f:
    f.write("weights\n")
END
job <<'END'
#!/bin/bash
#SBATCH --job-name=cnn
#SBATCH --output=cnn-%j.out
#SBATCH --error=cnn-%j.err
srun python3 train.py
END
by_log
fails_with FileNotFoundError
expect weights checkpoints/final.txt
reference() { mkdir checkpoints; }
