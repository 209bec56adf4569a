#!/bin/bash
# sbatch cluster/maxcut.sbatch GRAPH [OPTION...]
# To submit from another directory, set JAUNT_HOME to the checkout. sbatch options override those below.
#SBATCH --job-name=jaunt-maxcut
#SBATCH --nodes=2 --ntasks-per-node=2 --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@300 --requeue --open-mode=append

[[ " $* " == *" --output"[\ =]* ]] || set -- "$@" --output "$(basename "$1").h5"
exec "${JAUNT_HOME:-.}/cluster/requeue" maxcut "$@"
