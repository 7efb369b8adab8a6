#!/usr/bin/env bash
# Runs a Python script that uses farhop, with one rank a node unless --ntasks-per-node says more.
# The arguments are Python's, and common.sh lists the settings.
#
#   sbatch -N 4 -c 16 -t 60 python.sbatch train.py graph/ --train train.txt
#
#SBATCH --job-name=farhop-python
#SBATCH --output=%x-%j.out
#SBATCH --ntasks-per-node=1
set -euo pipefail
# Slurm runs a copy of this file, but can print the original's path, which the arguments may follow.
own_folder() { squeue -h -j "$SLURM_JOB_ID" -o '%o ' | sed -n '1s|/[^/]*\.sbatch .*||p'; }
runs_python=yes
# shellcheck source=slurm/common.sh
source "${FARHOP_SLURM:-$(own_folder)}/common.sh"
export PYTHONUNBUFFERED=1
on_ranks "$@"
