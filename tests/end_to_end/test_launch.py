"""What the program makes of the hosts, binding and MPI settings that it is launched with."""

import os
from dataclasses import replace

import pytest

from graphs import graph_of
from harness import TWO_HOSTS, Layout, only_open_mpi, only_tcp
from reference import check_batch

SMALL_SHM = {"host1": "mount -o remount,size=20m /dev/shm"}
BULKY = graph_of([(v, (7 * v + 1) % 10_000) for v in range(10_000)], 10_000, features=1200)  # 48 MB


def test_too_little_shared_memory_names_the_host(farhop, shards):
    on = replace(TWO_HOSTS, prepare=SMALL_SHM)
    options = {"fanout": [2], "out": "batches", "on": on, "status": 1}
    farhop.refuses("sample", shards(BULKY), saying=["/dev/shm", "host1"], **options)


def test_a_rank_alone_on_its_host_needs_no_shared_memory(farhop, shards):
    on = Layout(ranks=1, hosts=2, prepare=SMALL_SHM)
    [batch] = farhop.sample(shards(BULKY), range(0, 10_000, 100), fanout=[2], on=on)
    check_batch(BULKY, batch, [2])


def test_tensors_that_a_command_does_not_use_are_not_loaded(farhop, shards):
    on = replace(TWO_HOSTS, prepare=SMALL_SHM)
    [batch] = farhop.sample(shards(BULKY), range(100), fanout=[2], no_features=True, on=on)
    check_batch(BULKY, batch, [2])


@pytest.mark.parametrize("bind_to", ["hwthread", "none"])
def test_threads_bound_to_one_core_get_one_warning(farhop, shards, awkward, bind_to):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("binding changes nothing on one core")
    on = Layout(ranks=2, bind_to=bind_to)
    result = farhop.run("sample", shards(awkward), fanout=[2], discard=True, threads=2, on=on)
    assert result.stderr.count("--bind-to none") == (bind_to != "none")


@only_open_mpi
def test_the_users_choice_of_component_stands_even_if_it_cannot_work(farhop, shards, awkward):
    on = Layout(ranks=1, hosts=2, env={"OMPI_MCA_osc": "sm"})
    options = {"fanout": [2], "out": "batches", "on": on, "status": 1}
    farhop.refuses("sample", shards(awkward), saying=["osc"], **options)


@only_tcp
def test_a_working_choice_of_component_works(farhop, shards, awkward):
    on = replace(TWO_HOSTS, env={"OMPI_MCA_osc": "^monitoring,ucx"})
    [batch] = farhop.sample(shards(awkward), fanout=[2], on=on)
    check_batch(awkward, batch, [2])


@only_open_mpi
def test_commands_for_a_login_node_never_start_mpi(farhop):
    broken = Layout(env={"OMPI_MCA_pml": "no_such_component"})
    farhop.run("generate", nodes=500, avg_degree=6, features=4, out="raw", on=broken)
    [edges] = (farhop.folder / "raw").glob("edge*")
    farhop.run("partition", edges=edges, features="raw/features.npy", parts=2, out="g", on=broken)
    for words in ["info", "g", "--verify"], ["--version"], ["--help"], ["sample", "--help"]:
        assert farhop.run(*words, on=broken).stdout
    with farhop.start("sample", "g", fanout=[2], discard=True, on=broken) as process:
        assert process.wait(60) != 0
