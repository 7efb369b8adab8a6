#!/usr/bin/env bash
# Answers requests until its streams end or its time limit is near.
# The arguments are those of `farhop serve`, and common.sh lists the settings.
#
#   sbatch -N 4 -c 16 -t 60 serve.sbatch graph/ --model sage.safetensors --socket 'sock.{rank}'
#
#SBATCH --job-name=farhop-serve
#SBATCH --output=%x-%j.out
#SBATCH --ntasks-per-node=1
#SBATCH --signal=B:USR1@120
#SBATCH --no-requeue
set -euo pipefail
# Slurm runs a copy of this file, but can print the original's path, which the arguments may follow.
own_folder() { squeue -h -j "$SLURM_JOB_ID" -o '%o ' | sed -n '1s|/[^/]*\.sbatch .*||p'; }
# shellcheck source=slurm/common.sh
source "${FARHOP_SLURM:-$(own_folder)}/common.sh"
on_ranks serve "$@"
