#!/bin/bash
# sbatch cluster/scaling.sbatch [OPTION...]
# To submit from another directory, set JAUNT_HOME to the checkout. sbatch options override those below.
#SBATCH --job-name=jaunt-scaling
#SBATCH --nodes=2 --ntasks-per-node=16 --cpus-per-task=1
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@300 --requeue --open-mode=append

[[ " $* " == *" --output"[\ =]* ]] || set -- "$@" --output "scaling-$SLURM_JOB_ID.h5"
[[ " $* " == *" --plot"[\ =]* ]] || set -- "$@" --plot "scaling-$SLURM_JOB_ID.svg"
exec "${JAUNT_HOME:-.}/cluster/requeue" bench "$@"
