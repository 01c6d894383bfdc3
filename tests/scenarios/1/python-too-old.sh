# The source has a match statement, and the job loads Python 3.9.
use_lmod
lua_module Core Python/3.9.18 && python_module_files Python/3.9.18 3.9
lua_module Core Python/3.12.3 && python_module_files Python/3.12.3 3.12
project ~/parser
write tokens.py <<'END'
kind = "noun"
match kind:
    case "noun":
        print("tagged noun")
END
job <<'END'
#!/bin/bash
module load Python/3.9.18
python tokens.py
END
fails_with SyntaxError
expect 'tagged noun'
reference() { edit 3.9.18 3.12.3; }
