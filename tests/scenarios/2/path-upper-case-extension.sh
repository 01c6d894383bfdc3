# The instrument wrote .TIF, and the script says .tif.
project ~/microscopy
numbers stacks/Embryo.TIF 5
job <<'END'
#!/bin/bash -l
#SBATCH --job-name stack
#SBATCH --output stack.%j.out
#SBATCH --error stack.%j.err
name=Embryo
perl -e 'open my $f, "<", $ARGV[0] or die "Cannot open $ARGV[0]: $!"; my @l = <$f>; print "slices ", scalar @l, "\n"' \
    "stacks/$name.tif"
END
by_log
fails_with 'Cannot open'
expect 'slices 5'
reference() { edit .tif .TIF; }
