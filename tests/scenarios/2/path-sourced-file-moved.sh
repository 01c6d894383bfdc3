# The sourced settings have moved into config/.
project ~/wrf
write config/settings.sh <<<'DOMAIN=alps'
job <<'END'
#!/bin/bash
#SBATCH --job-name=wrf
set -e
source ./settings.sh
echo "domain $DOMAIN"
END
fails_with 'settings.sh: No such file'
expect 'domain alps'
reference() { edit ./settings config/settings; }
