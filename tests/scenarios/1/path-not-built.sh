# The program has a Makefile, and was never built.
project ~/nbody
write nbody.c <<'END'
#include <stdio.h>
int main(void) { puts("energy -0.169"); return 0; }
END
printf 'nbody: nbody.c\n\t$(CC) -O2 -o $@ $<\n' >Makefile
job <<'END'
#!/bin/bash
#SBATCH --ntasks=1
srun ./nbody 1000
END
fails_with 'No such file'
expect 'energy -0.169'
reference() { make; }
