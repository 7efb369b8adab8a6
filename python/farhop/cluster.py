"""The job that this process is a rank of. MPI starts at the first call that needs it."""

import contextlib
import os
import sys
import threading
import warnings
from collections.abc import Iterator
from types import TracebackType

from .compiled import core
from .errors import Error, InputError
from .keywords import PYTHON_NAMES
from .values import one_of

_MPI4PY_CURE = (
    "Call farhop.init(gather='get') first. Then import mpi4py.MPI, and make each of its calls, "
    "inside `with farhop.mpi_lock():`."
)
_RANK_VARIABLE = "FARHOP_RANK_PID"  # for child processes to find
_starting = threading.RLock()
_gather: str | None = None  # as it was asked for, once MPI has started
_locks = threading.local()


def init(*, timeout: float = 60, start_timeout: float = 600, gather: str = "auto") -> None:
    """Collective. Starts MPI. Call it first, and only if you want other settings than these.

    A rank that is silent for `timeout` seconds ends the job, though one that only computes is never
    silent. So does one that starts `start_timeout` seconds after another. `gather` says how rows
    come from other hosts: "get", "owner", or "auto" for the faster.
    """
    global _gather
    with _starting:
        if _gather is not None:
            raise InputError("farhop has started already. Call farhop.init() before anything else.")
        if _RANK_VARIABLE in os.environ:
            raise Error(
                "this process was started by a rank, and has no share in MPI. If it is a worker of "
                "multiprocessing, open the graph under `if __name__ == '__main__':`."
            )
        if "mpi4py.MPI" in sys.modules and sys.modules["mpi4py.MPI"].Is_initialized():
            raise InputError(f"mpi4py has started MPI without farhop's settings. {_MPI4PY_CURE}")
        how = one_of("gather", gather, core.Gather.__members__)
        for name, seconds in ("timeout", timeout), ("start_timeout", start_timeout):
            if not isinstance(seconds, int | float) or not seconds >= 1:
                raise InputError(f"{name} takes at least 1 second, not {seconds!r}.")
        core.start(timeout, start_timeout, how, PYTHON_NAMES)
        _gather = gather
        sys.meta_path.insert(0, _Mpi4pyWatch())
        if core.size() > 1:
            os.environ[_RANK_VARIABLE] = str(os.getpid())
            _end_job_on_exceptions()


def start() -> None:
    if _gather is None:
        with _starting:
            if _gather is None:
                init()


def rank() -> int:
    """This process's number in the job, from 0. Without a launcher the job has one rank."""
    start()
    return core.rank()


def world_size() -> int:
    """How many ranks the job has."""
    start()
    return core.size()


def local_rank() -> int:
    """This rank's number among those of its host, as for choosing a GPU."""
    start()
    return core.local_rank()


def barrier() -> None:
    """Collective. Waits for all ranks, which can read from this one meanwhile."""
    start()
    core.barrier()


@contextlib.contextmanager
def agreed() -> Iterator[None]:
    """Collective. If the block refuses its input on any rank, it does so on all."""
    start()
    try:
        yield
        refusal = ""
    except InputError as error:
        refusal = str(error)
    if first := next(filter(None, core.all_gather(refusal)), None):
        raise InputError(first)


@contextlib.contextmanager
def mpi_lock() -> Iterator[None]:
    """Keeps farhop's threads out of MPI, so that the block can call mpi4py but not farhop.

    The rank counts as silent meanwhile, so leave the block within the job's timeout.
    """
    start()
    # An owner's gather would wait for this lock, while a get is answered inside any MPI call.
    if _gather != "get":
        raise InputError(f"this job's ranks may wait for each other's locks. {_MPI4PY_CURE}")
    if getattr(_locks, "held", False):
        yield
        return
    with core.MpiLock():
        _locks.held = True
        try:
            yield
        finally:
            _locks.held = False


class _Mpi4pyWatch:
    """Warns of an import of mpi4py that doesn't know of the lock. It imports nothing itself."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "mpi4py.MPI" and not getattr(_locks, "held", False):
            message = f"mpi4py's calls may collide with farhop's, and crash. {_MPI4PY_CURE}"
            warnings.warn(message, stacklevel=2)


def _end_job_on_exceptions() -> None:
    """The exit status would end the job too, but only after Python has waited for its threads."""
    show = sys.excepthook

    def show_and_end(
        kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        # torch.distributed calls this with a buffer for sys.stderr, which it would print too late.
        with contextlib.redirect_stderr(sys.__stderr__):
            show(kind, error, trace)
        if core.is_forked():
            return
        for stream in sys.__stdout__, sys.__stderr__:
            with contextlib.suppress(OSError, ValueError):
                stream.flush()
        status = 130 if issubclass(kind, KeyboardInterrupt) else 1
        core.abort(f"that {kind.__name__} ends the job.", status)

    sys.excepthook = show_and_end
