"""Finding a job's ranks, and hitting them at a chosen point of its work."""

import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import TIME_LIMIT, Layout


@dataclass(frozen=True)
class Lingering(Layout):
    """Test hosts take their processes along when they end. These last until no rank is left."""

    def launcher(self):
        alive = "ls -l /proc/[0-9]*/exe 2>/dev/null | grep -q '/farhop$'"
        wait = f'"$@"; status=$?; while {alive}; do sleep 0.1; done; exit $status'
        return [word.replace('exec "$@"', wait) for word in super().launcher()]


def descendants(pid):
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, listing.read_text().split()):
            yield child
            yield from descendants(child)


def pid_of_rank(process, rank):
    wanted = f"OMPI_COMM_WORLD_RANK={rank}".encode()
    [pid] = [
        pid
        for pid in descendants(process.pid)
        if wanted in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
    ]
    return pid


def wait_for_file(process, folder, pattern):
    deadline = time.monotonic() + TIME_LIMIT
    while process.poll() is None and time.monotonic() < deadline:
        if any(folder.glob(pattern)):
            return
        time.sleep(0.001)
    pytest.fail(f"the job never made {pattern}")
