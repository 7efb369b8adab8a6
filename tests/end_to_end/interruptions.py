"""Finding a job's ranks, and hitting them at a chosen point of its work."""

import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import TIME_LIMIT, Farhop, Layout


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
    wanted = {f"{name}={rank}".encode() for name in ("OMPI_COMM_WORLD_RANK", "PMI_RANK")}
    [pid] = [
        pid
        for pid in descendants(process.pid)
        if Path(f"/proc/{pid}/comm").read_text() == "farhop\n"
        and wanted & set(Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"))
    ]
    return pid


def with_prologue(farhop, ranks, commands):
    """The program, before which the ranks that match a shell pattern run some commands."""
    script = farhop.folder / f"before-{farhop.program.name}"
    script.write_text(
        f'#!/bin/sh\nprogram="{farhop.program}"\n'
        f"case ${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}} in {ranks}) {commands};; esac\n"
        'exec "$program" "$@"\n'
    )
    script.chmod(0o755)
    return Farhop(script, farhop.folder)


def cut_link(pid):
    """Takes the test host of a process off the network."""
    as_root = [] if os.geteuid() == 0 else ["--user", "--preserve-credentials"]
    command = [
        "nsenter",
        "--target",
        str(pid),
        *as_root,
        "--net",
        "ip",
        "link",
        "set",
        "eth0",
        "down",
    ]
    subprocess.run(command, check=True, timeout=TIME_LIMIT)


def wait_for_file(process, folder, pattern):
    deadline = time.monotonic() + TIME_LIMIT
    while process.poll() is None and time.monotonic() < deadline:
        if any(folder.glob(pattern)):
            return
        time.sleep(0.001)
    pytest.fail(f"the job never made {pattern}")
