#!/usr/bin/env bash
# Samples batches. Near its time limit the job saves, is queued again, and resumes.
# The arguments are those of `farhop sample`, and common.sh lists the settings.
#
#   sbatch -N 4 -c 16 -t 60 sample.sbatch graph/ --fanout 15,10,5 --out batches/
#
#SBATCH --job-name=farhop-sample
#SBATCH --output=%x-%j.out
#SBATCH --ntasks-per-node=1
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
# Slurm runs a copy of this file, but can print the original's path, which the arguments may follow.
own_folder() { squeue -h -j "$SLURM_JOB_ID" -o '%o ' | sed -n '1s|/[^/]*\.sbatch .*||p'; }
# shellcheck source=slurm/common.sh
source "${FARHOP_SLURM:-$(own_folder)}/common.sh"
until_finished sample "$@"
