"""Kills at seeded random moments. CI makes one for each kind of work, and ./run soak a hundred."""

import contextlib
import json
import os
import random
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest

from harness import ALONE, THREE_RANKS, TIME_LIMIT, Layout
from interruptions import Lingering, descendants
from resumable import JOBS, save_deep_model
from serving import line_of

KINDS = ["partition", "attach", "save", *JOBS]
KILLS = int(os.environ.get("FARHOP_SOAK_KILLS", len(KINDS)))
TWO_HOSTS = Lingering(ranks=2, hosts=2)
TIMEOUT = 2
VICTIMS = ["rank", "host", "launcher"]


def processes_of(job, victim):
    """The job's ranks, or its launcher, or all that runs on the host that the launcher isn't on."""
    try:
        pids = [job.pid, *descendants(job.pid)]
        names = {pid: Path(f"/proc/{pid}/comm").read_text().strip() for pid in pids}
        hosts = {pid: os.readlink(f"/proc/{pid}/ns/uts") for pid in pids}
    except OSError:  # one has just ended
        return []
    ranks = [pid for pid in pids if names[pid] == "farhop"]
    launchers = [pid for pid in pids if names[pid] in ("mpirun", "prterun", "prte")]
    if victim != "host":
        return ranks if victim == "rank" else launchers
    far = {hosts[pid] for pid in ranks} - {hosts[pid] for pid in launchers}
    return [pid for pid in pids if hosts[pid] in far]


def kill(job, victim, rng, longest):
    """Kills within `longest` seconds of the victim's start. Returns whether it was still there."""
    while job.poll() is None and not processes_of(job, victim):
        time.sleep(0.002)
    time.sleep(rng.uniform(0, longest))
    pids = processes_of(job, victim)
    for pid in rng.sample(pids, 1) if pids and victim == "rank" else pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    return bool(pids)


@contextlib.contextmanager
def killed(start, victim, rng, longest):
    """Starts a job until a kill hits it. The block runs at once, while the rest may still live."""
    for _ in range(8):
        with start() as job:
            if kill(job, victim, rng, longest):
                yield
                job.communicate(timeout=TIMEOUT + 10)
                return
            assert job.wait(TIME_LIMIT) == 0
        longest /= 2
    pytest.fail(f"the job always ended before its {victim} could be killed")


def kill_resumable(farhop, graph, job, rng):
    def start():
        shutil.rmtree(farhop.folder / job.out, ignore_errors=True)
        (farhop.folder / "y.npy").unlink(missing_ok=True)
        return job.start(farhop, graph, on=TWO_HOSTS, timeout=TIMEOUT)

    with killed(start, rng.choice(VICTIMS), rng, longest=2):
        job.run(farhop, graph, resume=True, on=rng.choice([ALONE, THREE_RANKS, Layout(1, 2)]))
    job.assert_unbroken_result(farhop, graph)


def kill_partition(farhop, rng):
    farhop.run("generate", nodes=20_000, out="raw", quiet=True)
    words = ["partition", "--edges", "raw/edges.npy", "--features", "raw/features.npy"]
    options = {"out": "graph", "overwrite": True, "quiet": True}

    def start():
        farhop.run(*words, parts=2, **options)
        return farhop.start(*words, parts=3, **options)

    with killed(start, "rank", rng, longest=0.3):
        pass
    assert json.loads(farhop.run("info", "graph", verify=True, json=True).stdout)["parts"] in (2, 3)
    farhop.run(*words, parts=3, **options)
    assert json.loads(farhop.run("info", "graph", verify=True, json=True).stdout)["parts"] == 3
    assert not (farhop.folder / "graph.partial").exists()


def kill_attach(farhop, graph, rng):
    shutil.copytree(graph, farhop.folder / "graph")
    for value in 1, 2:
        np.save(farhop.folder / f"{value}.npy", np.full((2000, 4096), value, np.float32))

    def attach(value):
        return "attach", "graph", "--node-data", f"z={value}.npy", "--overwrite", "--quiet"

    def attached_values():
        farhop.run("info", "graph", verify=True)
        farhop.run("pull", "graph", tensor="z", out="z.npy", overwrite=True)
        rows = np.load(farhop.folder / "z.npy")
        return {rows.min(), rows.max()}

    def start():
        farhop.run(*attach(1))
        return farhop.start(*attach(2))

    with killed(start, "rank", rng, longest=0.2):
        pass
    assert attached_values() in ({1}, {2})
    farhop.run(*attach(2))
    assert attached_values() == {2}


def kill_save(farhop, graph, rng):
    """Each save follows a push of the round's number to two nodes that lie far apart."""
    ends, options = [1, 1999], {"tensor_dir": "saved", "overwrite": True}
    options |= {"new_tensor": "emb:64", "requests": "in.{rank}", "replies": "out.{rank}"}

    def write_rounds(rounds):
        for rank in range(TWO_HOSTS.size):
            lines = []
            for number in rounds if rank == 0 else []:
                push = {"op": "push", "tensor": "emb", "nodes": ends, "rows": [[number] * 64] * 2}
                lines += [line_of(push), line_of({"op": "save"})]
            (farhop.folder / f"in.{rank}").write_bytes(b"".join(lines))

    def saved_values():
        nodes = farhop.write("ends.txt", ends)
        pull = {"tensor": "emb", "nodes": nodes, "out": "rows.npy", "overwrite": True}
        farhop.run("pull", graph, tensor_dir="saved", **pull)
        return np.unique(np.load(farhop.folder / "rows.npy")).tolist()

    write_rounds([1])
    farhop.run("serve", graph, **options)
    write_rounds(range(2, 300))
    with killed(
        lambda: farhop.start("serve", graph, on=TWO_HOSTS, timeout=TIMEOUT, **options),
        rng.choice(VICTIMS),
        rng,
        longest=2,
    ):
        pass
    [value] = saved_values()
    assert 1 <= value < 300
    write_rounds([1000])
    farhop.run("serve", graph, **options)
    assert saved_values() == [1000]


@pytest.mark.parametrize("number", range(KILLS), ids=lambda n: f"{n}-{KINDS[n % len(KINDS)]}")
def test_a_kill_leaves_no_wrong_or_partial_result(farhop, shards, demo, number):
    kind, rng = KINDS[number % len(KINDS)], random.Random(number)
    if kind == "partition":
        kill_partition(farhop, rng)
    elif kind == "attach":
        kill_attach(farhop, shards(demo), rng)
    elif kind == "save":
        kill_save(farhop, shards(demo), rng)
    else:
        save_deep_model(farhop, demo)
        kill_resumable(farhop, shards(demo), JOBS[kind], rng)
