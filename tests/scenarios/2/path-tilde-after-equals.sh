# The shell leaves a ~ after --option= as it is.
project ~/llm
numbers ~/prompts/dev.jsonl 3
job <<'END'
#!/bin/bash
#SBATCH -o grep-%j.log
seq 5 | grep --count --file=~/prompts/dev.jsonl
END
by_log
fails_with '~/prompts/dev.jsonl'
expect 3
reference() { edit '=~' '=$HOME'; }
