"""Kills at seeded random moments, some followed by damage to what was saved.

CI makes one for each kind of work. FARHOP_SOAK_KILLS sets their number, and FARHOP_SOAK_SHARE=I/N
takes every Nth from the Ith on, so that several runs can go side by side.
"""

import contextlib
import json
import os
import random
import shutil
import signal
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

from damage import DAMAGES
from harness import ALONE, THREE_RANKS, TIME_LIMIT, Farhop, Layout
from interruptions import Lingering, descendants
from resumable import JOBS, save_deep_model
from serving import line_of

KINDS = ["partition", "attach", "save", *JOBS]
KILLS = int(os.environ.get("FARHOP_SOAK_KILLS", len(KINDS)))
SHARE, SHARES = map(int, os.environ.get("FARHOP_SOAK_SHARE", "0/1").split("/"))
# Most runs have few ranks, as starting them is most of the cost.
KILLED_ON = [Lingering(ranks=1, hosts=2)] * 3 + [Lingering(ranks=2, hosts=2)]
RESUMED_ON = [ALONE] * 4 + [THREE_RANKS, Layout(ranks=1, hosts=2)]
TIMEOUT = 2
VICTIMS = ["rank", "host", "launcher"]


@pytest.fixture(scope="module")
def shared(program, tmp_path_factory, demo):
    """The program, in a folder of inputs that all kills use."""
    farhop = Farhop(program, tmp_path_factory.mktemp("shared"))
    farhop.run("generate", nodes=10_000, out="raw", quiet=True)
    save_deep_model(farhop, demo)
    for value in 1, 2:
        np.save(farhop.folder / f"{value}.npy", np.full((2000, 2048), value, np.float32))
    return farhop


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


def kill(job, victim, rng, longest, is_ready):
    """Kills within `longest` seconds of the victim's being ready. Returns whether it was there."""
    while job.poll() is None and not (is_ready() and processes_of(job, victim)):
        time.sleep(0.01)
    time.sleep(rng.uniform(0, longest))
    pids, is_hit = processes_of(job, victim), False
    for pid in rng.sample(pids, 1) if pids and victim == "rank" else pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
            is_hit = True
    return is_hit


@contextlib.contextmanager
def killed(start, victim, rng, longest, is_ready=lambda: True):
    """Starts a job until a kill hits it. The block runs at once, while the rest may still live."""
    for _ in range(8):
        with start() as job:
            if kill(job, victim, rng, longest, is_ready):
                yield
                job.communicate(timeout=TIMEOUT + 10)
                return
            assert job.wait(TIME_LIMIT) == 0, job.communicate()
        longest /= 2
    pytest.fail(f"the job always ended before its {victim} could be killed")


def damage_some(folder, out, rng):
    """Damages saved work, or the result and its record if the job got that far."""
    patterns = f"{out}.partial/saved/**/*", out, f"{out}/*", f".{out}.farhop"
    files = sorted(path for pattern in patterns for path in folder.glob(pattern) if path.is_file())
    for path in rng.sample(files, min(len(files), rng.randint(1, 3))):
        damage = rng.choice(DAMAGES)
        print(damage.__name__, path)
        damage(path, rng)


def kill_resumable(farhop, graph, job, expected, rng):
    out, with_damage = farhop.folder / job.out, rng.random() < 0.5
    # A third of the others are hit while they start or load.
    waits_for_work = with_damage or rng.random() < 2 / 3

    def start():
        shutil.rmtree(out, ignore_errors=True)
        out.unlink(missing_ok=True)
        return job.start(farhop, graph, on=rng.choice(KILLED_ON), timeout=TIMEOUT)

    def is_ready():
        return not waits_for_work or any(Path(f"{out}.partial/saved").glob(job.first_saved))

    resume = {"resume": True, "on": rng.choice(RESUMED_ON), "threads": 1}
    with killed(start, rng.choice(VICTIMS), rng, 0.6, is_ready):
        if not with_damage:
            job.run(farhop, graph, **resume)
    if with_damage:
        damage_some(farhop.folder, job.out, rng)
        was_published = out.exists()
        with farhop.start(job.command, graph, out=job.out, **job.options, **resume) as process:
            said = process.communicate(timeout=TIME_LIMIT)[1].decode()
        print(said)
        if process.returncode != 0:
            assert (process.returncode, said.count("farhop: ")) == (2, 1)
            assert out.exists() == was_published
            return "refused after damage"
    job.assert_same(job.read(out), expected)
    assert not Path(f"{out}.partial").exists()
    return "resumed after damage" if with_damage else "resumed"


def kill_partition(farhop, rng):
    words = ["partition", "--edges", "raw/edges.npy", "--features", "raw/features.npy"]
    options = {"out": "graph", "overwrite": True, "quiet": True}

    def start():
        farhop.run(*words, parts=2, **options)
        return farhop.start(*words, parts=3, **options)

    with killed(start, "rank", rng, longest=0.15):
        pass
    assert json.loads(farhop.run("info", "graph", verify=True, json=True).stdout)["parts"] in (2, 3)
    farhop.run(*words, parts=3, **options)
    assert json.loads(farhop.run("info", "graph", verify=True, json=True).stdout)["parts"] == 3
    assert not (farhop.folder / "graph.partial").exists()


def kill_attach(farhop, graph, rng):
    shutil.copytree(graph, farhop.folder / "graph")

    def attach(value):
        return "attach", "graph", "--node-data", f"z={value}.npy", "--overwrite", "--quiet"

    def attached_values():
        farhop.run("info", "graph", verify=True)
        manifest = json.loads((farhop.folder / "graph/manifest.json").read_text())
        name = manifest["arrays"]["nodes/default/tensors/z"]["pieces"][0]["file"]
        with h5py.File(farhop.folder / "graph" / name) as file:
            rows = file["nodes/default/tensors/z"][()]
        return {rows.min(), rows.max()}

    def start():
        farhop.run(*attach(1))
        return farhop.start(*attach(2))

    with killed(start, "rank", rng, longest=0.1):
        pass
    assert attached_values() in ({1}, {2})
    farhop.run(*attach(2))
    assert attached_values() == {2}


def kill_save(farhop, graph, rng):
    """Each save follows a push of the round's number to two nodes that lie far apart."""
    on = rng.choice(KILLED_ON)
    ends, options = [1, 1999], {"tensor_dir": "saved", "overwrite": True}
    options |= {"new_tensor": "emb:64", "requests": "in.{rank}", "replies": "out.{rank}"}

    def write_rounds(rounds):
        for rank in range(on.size):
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
        lambda: farhop.start("serve", graph, on=on, timeout=TIMEOUT, **options),
        rng.choice(VICTIMS),
        rng,
        longest=1,
    ):
        pass
    [value] = saved_values()
    assert 1 <= value < 300
    write_rounds([1000])
    farhop.run("serve", graph, **options)
    assert saved_values() == [1000]


@pytest.mark.parametrize(
    "number", range(SHARE, KILLS, SHARES), ids=lambda n: f"{n}-{KINDS[n % len(KINDS)]}"
)
def test_a_kill_leaves_no_wrong_or_partial_result(
    farhop, shards, demo, shared, record_property, number
):
    kind, rng = KINDS[number % len(KINDS)], random.Random(number)
    for name in "raw", "deep.safetensors", "1.npy", "2.npy":
        (farhop.folder / name).symlink_to(shared.folder / name)
    if kind == "partition":
        kill_partition(farhop, rng)
    elif kind == "attach":
        kill_attach(farhop, shards(demo), rng)
    elif kind == "save":
        kill_save(farhop, shards(demo), rng)
    else:
        job, graph = JOBS[kind], shards(demo)
        outcome = kill_resumable(farhop, graph, job, job.unbroken_result(shared, graph), rng)
        record_property("outcome", outcome)
    shutil.rmtree(farhop.folder)
