"""Runs the program as a user would: alone, under mpirun, or across test hosts.

To run some tests by hand: FARHOP=build/bin/farhop pytest-3 tests/end_to_end -k NAME
"""

import contextlib
import functools
import json
import os
import re
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

import h5py
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
TESTHOSTS = ROOT / "tests/tools/testhosts"
TIME_LIMIT = 120  # seconds for any one command

Arrays = dict[str, np.ndarray]


def unavailable(reason: str) -> NoReturn:
    """Skips a test that this machine can't run. CI has to run them all."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@functools.cache
def why_no_hosts() -> str:
    probe = subprocess.run(
        [TESTHOSTS, "1", "true"], capture_output=True, text=True, timeout=TIME_LIMIT
    )
    return f"can't make test hosts: {probe.stderr.strip()}" if probe.returncode else ""


@dataclass(frozen=True)
class Layout:
    """Where the ranks run. Vary one with dataclasses.replace."""

    ranks: int = 0  # on each host; 0 is the program alone, with no launcher
    hosts: int = 0  # test hosts; 0 is this machine
    bind_to: str = "none"
    env: Mapping[str, str] = field(default_factory=dict)
    prepare: Mapping[str, str] = field(default_factory=dict)  # a shell command, by host name

    def __str__(self) -> str:
        if self.hosts:
            return f"{self.hosts}x{self.ranks}_hosts"
        return f"{self.ranks}_ranks" if self.ranks else "alone"

    @property
    def size(self) -> int:
        return max(self.ranks, 1) * max(self.hosts, 1)

    def launcher(self) -> list[str]:
        if not self.ranks:
            return []
        mpirun = ["mpirun", "-n", str(self.size), "--oversubscribe", "--bind-to", self.bind_to]
        if not self.hosts:
            return mpirun
        if reason := why_no_hosts():
            unavailable(reason)
        steps = [shlex.join([str(TESTHOSTS), "--on", *step]) for step in self.prepare.items()]
        shell = ["sh", "-c", " && ".join([*steps, 'exec "$@"']), "sh"]
        hosts = ",".join(f"host{i}:{self.ranks}" for i in range(self.hosts))
        return [str(TESTHOSTS), str(self.hosts), *shell, *mpirun, "--host", hosts]


ALONE = Layout()
THREE_RANKS = Layout(ranks=3)
TWO_HOSTS = Layout(ranks=2, hosts=2)
every_layout = pytest.mark.parametrize("on", [ALONE, THREE_RANKS, TWO_HOSTS], ids=str)

# ./run test-mpi names the launcher, with its options.
MPIRUN = os.environ.get("FARHOP_TEST_MPIRUN", "mpirun")
only_open_mpi = pytest.mark.skipif("mpich" in MPIRUN, reason="it is about Open MPI")
only_tcp = pytest.mark.skipif(MPIRUN != "mpirun", reason="it chooses a transport itself")


def as_options(options: Mapping[str, Any]) -> list[str]:
    """Turns batch_size=8, fanout=[3, 2], quiet=True into --batch-size 8 --fanout 3,2 --quiet."""
    words = []
    for name, value in options.items():
        option = "--" + name.replace("_", "-")
        if value is True:
            words.append(option)
        elif isinstance(value, list):
            words += [option, ",".join(map(str, value))]
        elif value is not None and value is not False:
            words += [option, str(value)]
    return words


def user_environment() -> dict[str, str]:
    """This process's environment, less any tuning of MPI or OpenMP: none may be needed."""
    tuning = ("OMPI_MCA_", "PRTE_MCA_", "OMP_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(tuning)}
    return kept | {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


def end(process: subprocess.Popen) -> None:
    """Ends a command that still runs. SIGTERM comes first, so that mpirun takes its ranks along."""
    for request in (signal.SIGTERM, signal.SIGKILL):
        if process.poll() is None:
            os.killpg(process.pid, request)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5)


def read_arrays(group: h5py.Group) -> Arrays:
    """Those in groups within it are named by their paths."""
    arrays = {}

    def read(name: str, data: h5py.Dataset | h5py.Group) -> None:
        if isinstance(data, h5py.Dataset):
            is_text = h5py.check_string_dtype(data.dtype)
            arrays[name] = data.asstr("utf-8")[()] if is_text else data[()]

    group.visititems(read)
    return arrays


def read_batches(folder: Path) -> list[Arrays]:
    """The batches of a result of `sample`, which must hold each number once and nothing else."""
    batches = {}
    for path in folder.glob("*.h5"):
        with h5py.File(path) as file:
            for name, group in file.items():
                assert name not in batches
                batches[name] = read_arrays(group)
    return [batches[f"batch-{k}"] for k in range(len(batches))]


class Farhop:
    """The program, run in one folder. Keyword arguments become options; `on` is a Layout."""

    def __init__(self, program: Path, folder: Path) -> None:
        self.program = program
        self.folder = folder

    @contextlib.contextmanager
    def start(
        self, *words: object, on: Layout = ALONE, stderr: int = subprocess.PIPE, **options: Any
    ) -> Iterator[subprocess.Popen]:
        """Starts a command, and ends it when the block is left."""
        command = [*on.launcher(), str(self.program), *map(str, words), *as_options(options)]
        print("$", shlex.join(command))
        # Open MPI names its session folder by host and pid, which repeat between sets of hosts.
        with tempfile.TemporaryDirectory() as session:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env={**user_environment(), "TMPDIR": session, **on.env},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=stderr,
                start_new_session=True,
            )
            try:
                yield process
            finally:
                end(process)

    def run(self, *words: object, status: int = 0, **options: Any) -> subprocess.CompletedProcess:
        """Runs a command, which must end with `status` within the time limit."""
        with self.start(*words, **options) as process:
            stdout, stderr = (data.decode() for data in process.communicate(timeout=TIME_LIMIT))
        print(stdout, stderr, sep="", end="")
        # mpirun says this when a test host starts faster than ssh would.
        stderr = re.sub(r".* plm:.sh: Warning: setpgid.*\n", "", stderr)
        assert process.returncode == status
        return subprocess.CompletedProcess(process.args, status, stdout, stderr)

    def refuses(
        self, *words: object, saying: Sequence[str], status: int = 2, **options: Any
    ) -> None:
        """Runs a command that must fail with one message and leave the folder as it was."""
        before = self.contents()
        result = self.run(*words, status=status, quiet=True, **options)
        assert result.stdout == ""
        assert sum(line.startswith("farhop: ") for line in result.stderr.splitlines()) == 1
        for phrase in saying:
            assert phrase in result.stderr
        assert self.contents() == before

    def contents(self) -> dict[Path, bytes | None]:
        return {p: p.read_bytes() if p.is_file() else None for p in self.folder.rglob("*")}

    def write(self, name: str, lines: Sequence[object] | np.ndarray) -> str:
        (self.folder / name).write_text("".join(f"{line}\n" for line in lines))
        return name

    def info(self, graph: Path | str) -> dict[str, Any]:
        return json.loads(self.run("info", graph, json=True).stdout)

    def report(self, *words: object, **options: Any) -> dict[str, Any]:
        self.run(*words, report="report.json", overwrite=True, **options)
        return json.loads((self.folder / "report.json").read_text())

    def sample(self, graph: Path | str, seeds: Any = None, **options: Any) -> list[Arrays]:
        self.run("sample", graph, out="batches", overwrite=True, **self._nodes(seeds), **options)
        return read_batches(self.folder / "batches")

    def infer(self, graph: Path | str, seeds: Any = None, **options: Any) -> np.ndarray:
        self.run("infer", graph, out="scores.npy", overwrite=True, **self._nodes(seeds), **options)
        return np.load(self.folder / "scores.npy")

    def _nodes(self, seeds: Any) -> dict[str, Any]:
        return {} if seeds is None else {"nodes": self.write("seeds.txt", seeds)}
