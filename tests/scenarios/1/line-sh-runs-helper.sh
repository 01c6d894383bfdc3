# A helper written for bash is run with sh.
project ~/samples
write merge.sh <<'END'
#!/bin/bash
name=liver_rep1
echo "tissue ${name/_rep1/}"
END
job <<'END'
#!/bin/bash
sh merge.sh
END
fails_with 'Bad substitution'
expect 'tissue liver'
reference() { edit 'sh merge' 'bash merge'; }
