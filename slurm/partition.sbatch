#!/usr/bin/env bash
# Cuts a graph into shards, on one node.
# The arguments are those of `farhop partition`, and common.sh lists the settings.
#
#   sbatch -c 16 --mem 64G partition.sbatch --edges edges.csv --parts 8 --out graph/
#
#SBATCH --job-name=farhop-partition
#SBATCH --output=%x-%j.out
#SBATCH --nodes=1
#SBATCH --ntasks=1
set -euo pipefail
# Slurm runs a copy of this file, but can print the original's path, which the arguments may follow.
own_folder() { squeue -h -j "$SLURM_JOB_ID" -o '%o ' | sed -n '1s|/[^/]*\.sbatch .*||p'; }
# shellcheck source=slurm/common.sh
source "${FARHOP_SLURM:-$(own_folder)}/common.sh"
exec "$farhop" partition "$@"
