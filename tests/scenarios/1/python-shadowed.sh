# A forgotten random.py hides the standard module.
project ~/montecarlo
write random.py <<<'# trying things out'
write pi.py <<<$'import random\n\nprint("roll", random.randint(4, 4))'
job <<'END'
#!/bin/bash
python3 pi.py
END
fails_with "has no attribute 'randint'"
expect 'roll 4'
reference() { mv random.py my_random.py; }
