"""The doctor reports each problem with its cure, and makes its other checks all the same."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from graphs import graph_of
from harness import ROOT, TWO_HOSTS, Layout, only_open_mpi
from interruptions import with_prologue

PAIR = Layout(ranks=1, hosts=2)
BULKY = graph_of([(v, (v + 1) % 10_000) for v in range(10_000)], 10_000, features=1200)  # 48 MB


def shm_of(size):
    return f"mount -o remount,size={size} /dev/shm"


def examine(farhop, *words, **options):
    return json.loads(farhop.run("doctor", *words, json=True, **options).stdout)


def test_healthy_hosts_get_one_table_and_no_noise(farhop, shards, awkward):
    result = farhop.run("doctor", shards(awkward), threads=1, on=TWO_HOSTS)
    assert result.stderr == ""
    launcher = subprocess.check_output(["mpirun", "--version"], text=True, timeout=60)
    version = re.findall(r"\d+\.\d+\.\d+", launcher)[0]
    for line in [
        r"job +4 ranks on 2 hosts",
        rf"MPI +(Open MPI v|MPICH Version: +){version}",
        r"one-sided component +(pt2pt|rdma|ucx|unnamed), with --gather (get|owner)",
        r"remote reads +right bytes",
        r"file locks +hold",
        r"host0 +2 .* readable",
        r"host1 +2 .* readable",
        r"host0 +host1, idle +[\d.]+ ms +[\d.]+ ms +[\d.]+ .iB/s",
        r"host0 +host1, busy +[\d.]+ ms +[\d.]+ ms +[\d.]+ .iB/s",
        r"No problem found\.",
    ]:
        assert len(re.findall(f"^{line}$", result.stdout, re.MULTILINE)) == 1, line


def test_locks_are_tested_in_the_output_folder(farhop, shards, awkward):
    shutil.copytree(shards(awkward), farhop.folder / "graph")
    shim, source = farhop.folder / "granted.so", ROOT / "tests/tools/granted_locks.c"
    subprocess.run([os.environ.get("CC", "cc"), "-shared", "-fPIC", "-o", shim, source], check=True)
    lying = with_prologue(farhop, 1, f"export LD_PRELOAD={shim}")
    found = examine(lying, "graph", out=".", threads=1, on=PAIR, status=1)
    [problem] = found["problems"]
    assert problem.startswith(
        f"host1: a file lock that rank 0 holds in {farhop.folder} doesn't hold"
    )
    assert found["locks_hold"] is False


def test_each_problem_is_put_down_to_its_host(farhop, shards, awkward, demo):
    shutil.copytree(shards(awkward), farhop.folder / "data/graph")
    prepare = {
        "host0": shm_of("64m"),
        "host1": "mount -t tmpfs tmpfs data",
        "host2": f"mount --bind {shards(demo)} data/graph",
    }
    on = Layout(ranks=1, hosts=3, prepare=prepare)
    found = examine(farhop, "data/graph", threads=1, gather="get", on=on, status=1)
    assert [host["graph"] for host in found["hosts"]] == ["readable", "unreadable", "another set"]
    missing, other, small = found["problems"]
    assert re.match(r"host1: .*data/graph does not exist.*--store-hosts", missing, re.DOTALL)
    assert re.match(r"host2: .*not the one on host0", other)
    assert re.match(r"host0: /dev/shm has .*remount", small, re.DOTALL)
    assert (found["remote_reads"], found["gather"]) == ("right bytes", "get")
    pairs = [(link["reader"], link["owner"]) for link in found["links"]]
    assert pairs == [("host0", "host1"), ("host2", "host0")]


@only_open_mpi
def test_shared_memory_is_judged_by_a_hosts_share_and_a_window_may_fail(farhop, shards):
    prepare = {"host0": shm_of("64m"), "host1": shm_of("32m")}
    on = replace(PAIR, prepare=prepare, env={"OMPI_MCA_osc": "sm"})
    found = examine(farhop, shards(BULKY), on=on, status=1)
    small, window = found["problems"]
    assert small.startswith("host1: /dev/shm")
    assert "osc" in window
    assert (found["remote_reads"], found["component"], found["links"]) == ("no window", None, [])


def test_a_host_without_shards_needs_neither_the_folder_nor_room(farhop, shards):
    shutil.copytree(shards(BULKY), farhop.folder / "data/graph")
    on = replace(PAIR, prepare={"host1": f"mount -t tmpfs tmpfs data && {shm_of('32m')}"})
    found = examine(farhop, "data/graph", store_hosts=1, threads=1, on=on)
    assert [host["graph"] for host in found["hosts"]] == ["readable", "not needed"]


@only_open_mpi
def test_one_host_with_a_lost_shard_and_a_narrow_binding(farhop, shards, awkward):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("binding changes nothing on one core")
    lost = sorted(shutil.copytree(shards(awkward), farhop.folder / "graph").glob("*.h5"))[-1]
    lost.unlink()
    on = Layout(ranks=1, hosts=1, bind_to="hwthread")
    table = farhop.run("doctor", "graph", on=on, status=1).stdout
    for phrase in "not tested", "1 core a rank", "--bind-to none", "unreadable", lost.name:
        assert phrase in table
