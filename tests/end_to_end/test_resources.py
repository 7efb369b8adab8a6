"""Too little memory, a full disk, and folders that can't be written."""

import json
import os
import re
import subprocess

import numpy as np
import pytest

from graphs import DEMO, graph_of
from harness import TIME_LIMIT, Layout, as_options
from reference import assert_close

MODEL = DEMO / "sage.safetensors"
# What a host shows when it has {0} KiB left.
SHORTAGES = {
    "memory": "echo 'MemAvailable: {0} kB' >/run/free && mount --bind /run/free /proc/meminfo",
    "cgroup": "mount -t tmpfs tmpfs /sys/fs/cgroup && cd /sys/fs/cgroup && mkdir memory && "
    "echo $(({0} * 1024)) | tee memory.max >memory/memory.limit_in_bytes",
}


@pytest.mark.parametrize("short_of", SHORTAGES)
def test_too_little_memory_says_how_many_hosts_would_do(farhop, shards, short_of):
    nodes = 4000
    graph = shards(graph_of([(i, (i + 1) % nodes) for i in range(nodes)], nodes, features=256), 8)
    needs = [
        json.loads(farhop.run("info", graph, hosts=hosts, json=True).stdout)["host_bytes"]
        for hosts in (1, 2, 4)
    ]
    assert needs[0] == nodes * (256 * 4 + 16 + 4 + 8 + 8)  # x, its record, order and id, an edge
    assert needs[0] > needs[1] > needs[2]
    on = Layout(
        ranks=1, hosts=2, prepare={"host1": SHORTAGES[short_of].format(needs[2] // 1024 + 1)}
    )
    saying = [short_of, "host1", "4 hosts would be enough"]
    farhop.refuses("sample", graph, fanout=[1], out="out", on=on, status=1, saying=saying)


def test_partition_stays_within_its_memory(farhop, tmp_path):
    """The features outgrow each bound. They pass through scratch under one, and in slices under
    the other."""
    farhop.run("generate", nodes=400_000, avg_degree=20, features=200, out="raw")
    inputs = ["--edges", "raw/edges.npy", "--features", "raw/features.npy"]
    manifests = set()
    for mib in 180, 290:
        options = as_options({"parts": 3, "threads": 2, "memory": f"{mib}M", "out": "graph"})
        timed = ["time", "--format", "%M", "--output", "peak", farhop.program]
        command = [*timed, "partition", *inputs, *options, "--overwrite"]
        subprocess.run(command, cwd=tmp_path, check=True, timeout=TIME_LIMIT)
        assert int((tmp_path / "peak").read_text()) <= mib * 1024
        manifests.add((tmp_path / "graph/manifest.json").read_text())
    assert len(manifests) == 1


@pytest.mark.parametrize(
    "command",
    [
        "sample {graph} --fanout 5,5 --out disk/out",
        "infer {graph} --model {model} --out disk/out.csv",
        "partition --edges {demo}/edges.csv --parts 2 --out disk/out",
    ],
    ids=lambda command: command.split()[0],
)
@pytest.mark.parametrize(("mount", "saying"), [("size=64k", "space"), ("ro", "[Rr]ead-only")])
def test_a_disk_that_is_full_or_read_only_is_named(farhop, shards, demo, command, mount, saying):
    (farhop.folder / "disk").mkdir()
    on = Layout(ranks=1, hosts=1, prepare={"host0": f"mount -t tmpfs -o {mount} tmpfs disk"})
    words = [word.format(graph=shards(demo), model=MODEL, demo=DEMO) for word in command.split()]
    with farhop.start(*words, on=on, quiet=True) as process:
        said = process.communicate(timeout=60)[1].decode()
    assert process.returncode in (1, 2)
    [message] = [line for line in said.splitlines() if line.startswith("farhop: ")]
    assert re.search(f"disk/out.*{saying}", message)


def test_shards_on_a_read_only_file_system_work(farhop, shards, demo):
    graph = shards(demo)
    mount = f"mount --bind -o ro '{graph}' '{graph}'"
    on = Layout(ranks=1, hosts=2, prepare={"host0": mount, "host1": mount})
    assert_close(farhop.infer(graph, model=MODEL, on=on), np.load(DEMO / "sage.logits.npy"))


def test_a_file_system_without_locks_works(farhop):
    """A preloaded library answers as Lustre does when it is mounted without flock."""
    source = "#include <errno.h>\nint flock(int file, int how) { errno = ENOSYS; return -1; }\n"
    library = farhop.folder / "no_locks.so"
    compiler = ["cc", "-shared", "-fPIC", "-xc", "-o", library, "-"]
    subprocess.run(compiler, input=source, text=True, check=True)
    env = {"LD_PRELOAD": str(library)}
    assert subprocess.run(["flock", library, "true"], env=os.environ | env).returncode != 0

    alone, hosts = Layout(env=env), Layout(ranks=1, hosts=2, env=env)
    inputs = {"edges": DEMO / "edges.csv", "features": DEMO / "features.npy"}
    farhop.run("partition", parts=2, out="graph", on=alone, **inputs)
    farhop.run("attach", "graph", labels=DEMO / "labels.npy", on=alone)
    assert_close(farhop.infer("graph", model=MODEL, on=hosts), np.load(DEMO / "sage.logits.npy"))
