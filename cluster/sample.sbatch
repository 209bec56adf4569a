#!/bin/bash
# sbatch cluster/sample.sbatch RUN.toml [OPTION...]
# To submit from another directory, set JAUNT_HOME to the checkout. sbatch options override those below.
#SBATCH --job-name=jaunt-sample
#SBATCH --nodes=2 --ntasks-per-node=4 --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@300 --requeue --open-mode=append

exec "${JAUNT_HOME:-.}/cluster/requeue" sample "$@"
