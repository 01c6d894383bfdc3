# Work is started with &, and the script ends without waiting for it.
project ~/replicas
write replica.sh <<<$'sleep 4\necho "replica $1 converged" > "replica_$1.txt"'
job <<'END'
#!/bin/bash
#SBATCH --cpus-per-task=2
for i in 1 2; do
    bash replica.sh $i &
done
END
expect 'replica 2 converged' replica_2.txt
reference() { echo wait >>job.sh; }
