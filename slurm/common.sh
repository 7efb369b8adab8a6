#!/usr/bin/env bash
# What the job scripts share. Their settings come from the environment:
#
#   FARHOP               the program; default: farhop, on the PATH or installed with this file
#   FARHOP_PYTHON        the interpreter of python.sbatch; default: python3
#   FARHOP_LAUNCHER      srun (the default) or mpirun
#   FARHOP_PMI           srun's --mpi; default: pmix. MPICH usually needs pmi2
#   FARHOP_MODULES       modules to load first, separated by spaces
#   FARHOP_MAX_REQUEUES  how often sample and infer may start again; default 10
#   FARHOP_SLURM         the folder of this file, for a job script that was copied out of it

readonly stopped=75
warned='' launcher=''

say() { echo "${SLURM_JOB_NAME:-farhop}: $*" >&2; }
refuse() { say "$*" && exit 2; }

# Slurm warns this shell, since its signal to job steps would miss the ranks that mpirun starts here.
pass_on_warning() {
  warned=yes
  [[ -z $launcher ]] || kill -USR1 "$launcher" 2>/dev/null || true
}
trap pass_on_warning USR1

if [[ -n ${FARHOP_MODULES:-} ]]; then
  command -v module >/dev/null || refuse "FARHOP_MODULES is set, but there is no module command."
  read -ra modules <<<"$FARHOP_MODULES"
  set +u # module systems read variables that are unset
  module load "${modules[@]}"
  set -u
fi
# Under --export=NONE the job has neither the user's PATH nor FARHOP.
if [[ -n ${runs_python:-} ]]; then
  farhop=$(command -v "${FARHOP_PYTHON:-python3}") ||
    refuse "can't find ${FARHOP_PYTHON:-python3}. Load its module, or set FARHOP_PYTHON to its path."
else
  installed=${BASH_SOURCE[0]%/*}/../../../bin/farhop
  farhop=$(command -v "${FARHOP:-farhop}" || command -v "${FARHOP:-$installed}") ||
    refuse "can't find ${FARHOP:-farhop}. Load its module, or set FARHOP to its path."
fi
export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}
# Steps, those of mpirun too, would inherit sbatch's --export and miss what this script has set.
export SLURM_EXPORT_ENV=ALL

# Usage: on_ranks COMMAND [OPTION...]
on_ranks() {
  local start status
  case ${FARHOP_LAUNCHER:-srun} in
  # Killing the other ranks as soon as one exits would hide their status 75. Some versions of srun
  # don't inherit --cpus-per-task.
  srun) start=(srun --mpi="${FARHOP_PMI:-pmix}" --kill-on-bad-exit=0 --wait=60 --cpus-per-task="$OMP_NUM_THREADS") ;;
  mpirun) start=(mpirun --bind-to none) ;;
  *) refuse "FARHOP_LAUNCHER is srun or mpirun, not '$FARHOP_LAUNCHER'." ;;
  esac
  [[ -z $warned ]] || return $stopped
  # A trap runs during `wait`, which it cuts short, but not during a command in the foreground.
  "${start[@]}" "$farhop" "$@" &
  launcher=$!
  while kill -0 "$launcher" 2>/dev/null; do wait "$launcher" || true; done
  wait "$launcher" && status=0 || status=$?
  launcher=''
  # A warning kills the processes that have only just started.
  [[ -z $warned ]] || ((status <= 128)) || status=$stopped
  return "$status"
}

# The same for a command that takes --resume. When that stops early, the job is queued again.
until_finished() {
  local word status=0 resume=(--resume) job=$SLURM_JOB_ID
  local count=${SLURM_RESTART_COUNT:-0} most=${FARHOP_MAX_REQUEUES:-10}
  [[ $most =~ ^(0|[1-9][0-9]{0,8})$ ]] || refuse "FARHOP_MAX_REQUEUES is a count, not '$most'."
  for word; do
    case $word in
    --resume) resume=() ;;
    --discard) on_ranks "$@"; return ;; # it leaves nothing to resume
    esac
  done
  on_ranks "$1" "${resume[@]}" "${@:2}" || status=$?
  ((status == stopped)) || return "$status"
  if ((count >= most)); then
    say "unfinished, and FARHOP_MAX_REQUEUES is $most. Submit the job again to resume it."
    return $stopped
  fi
  # One task of an array has the id of the whole.
  [[ -z ${SLURM_ARRAY_JOB_ID:-} ]] || job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
  say "requeue $((count + 1)) of at most $most"
  scontrol requeue "$job" || say "Slurm refused the requeue. Submit the job again to resume it."
  return $stopped
}
