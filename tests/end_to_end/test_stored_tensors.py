"""Saving, attaching and partitioning again never undo another command's work unannounced."""

import contextlib
import random
import re
import shutil
import signal
from dataclasses import replace

import h5py
import numpy as np
import pytest

from damage import flip_a_bit
from graphs import AWKWARD
from harness import TIME_LIMIT, Farhop, Layout
from interruptions import gated
from resumable import SAMPLED
from serving import serve_files, serve_sockets

SAGE = AWKWARD / "models/sage.safetensors"
TWO_HOSTS = Layout(ranks=1, hosts=2)
SAVE = {"op": "save"}


def pull(farhop, graph, tensor, **options):
    farhop.run("pull", graph, tensor=tensor, out="rows.npy", overwrite=True, **options)
    return np.load(farhop.folder / "rows.npy")


def push(tensor, value):
    return {"op": "push", "tensor": tensor, "nodes": [7], "rows": [[value]]}


def copy_named_in(message):
    return re.search(r"saved as ([\w-]+)", message)[1]


def partition_again(farhop, awkward):
    options = {"parts": 3, "out": "graph", "overwrite": True}
    return farhop.run("partition", *awkward.save(farhop.folder), **options)


def test_a_server_that_got_no_push_saves_nothing(farhop, graph, other_model):
    farhop.run("infer", graph, model=SAGE, save_as="emb")
    with serve_sockets(farhop, graph, save_on_exit=True) as server:
        assert server.connect().ask(**SAVE)["saved"] == ["emb"]
        farhop.run("infer", graph, model=other_model, save_as="emb", overwrite=True)
        before = {path: path.read_bytes() for path in graph.iterdir()}
        server.stop()
    assert {path: path.read_bytes() for path in graph.iterdir()} == before


def test_pushes_outlive_a_damaged_index(farhop, graph):
    with serve_sockets(farhop, graph, new_tensor="emb:1") as server:
        client = server.connect()
        client.ask(**push("emb", 5))
        (graph / "tensors.json").write_text("{")
        assert "rows are kept" in client.ask(**SAVE)["error"]
    [kept] = farhop.folder.glob("graph.emb-*.h5")
    with h5py.File(kept) as file:
        assert file["output"][()][file["node_id"][()] == 7].tolist() == [[5]]


def test_two_servers_keep_each_others_saves(farhop, graph):
    serve_files(farhop, graph, [[SAVE]], "--new-tensor", "a:1", "--new-tensor", "b:1")
    with serve_sockets(farhop, graph, on=TWO_HOSTS) as server:
        near, far = server.connect(0), server.connect(1)
        serve_files(farhop, graph, [[push("b", 1), SAVE]])
        for value, pusher, saver in (2, near, far), (3, far, near):
            pusher.ask(**push("a", value))
            assert saver.ask(**SAVE)["saved"] == ["a"]
        serve_files(farhop, graph, [[push("a", 4), SAVE]])
        assert far.ask(**SAVE)["saved"] == []
        copies = set()
        for value, client in (5, near), (6, far):
            client.ask(**push("b", value))
            copies.add(copy_named_in(client.ask(**SAVE)["error"]))
        server.stop()
    [copy] = copies
    assert [pull(farhop, graph, name)[7, 0] for name in ("a", "b", copy)] == [4, 1, 6]


def test_a_save_on_exit_keeps_both_if_the_name_was_attached(farhop, graph):
    np.save(farhop.folder / "ones.npy", np.ones(200))
    with serve_sockets(farhop, graph, new_tensor="emb:1", save_on_exit=True, quiet=True) as server:
        server.connect().ask(**push("emb", 5))
        farhop.run("attach", graph, node_data="emb=ones.npy")
        server.process.send_signal(signal.SIGTERM)
        said = server.process.communicate(timeout=TIME_LIMIT)[1].decode()
    assert server.process.returncode == 1
    assert pull(farhop, graph, copy_named_in(said))[7, 0] == 5


def test_a_save_after_partitioning_again_leaves_the_new_folder(farhop, graph, awkward):
    with serve_sockets(farhop, graph, new_tensor="emb:1") as server:
        client = server.connect()
        client.ask(**push("emb", 5))
        partition_again(farhop, awkward)
        before = set(graph.iterdir())
        reply = client.ask(**SAVE)
        server.stop()
    assert set(graph.iterdir()) == before
    [kept] = farhop.folder.glob("graph.emb-*.h5")
    assert kept.name in reply["error"]
    with h5py.File(kept) as file:
        rows = dict(zip(file["node_id"][()].tolist(), file["output"][:, 0].tolist(), strict=True))
    assert rows == dict.fromkeys(range(200), 0) | {7: 5}


@pytest.mark.parametrize("own", ["saved", "graph"])
def test_a_host_with_a_folder_of_its_own_does_not_save(farhop, graph, shards, awkward, own):
    (farhop.folder / "saved").mkdir()
    copy = shutil.copytree(shards(awkward), farhop.folder / "copy")
    on = replace(TWO_HOSTS, prepare={"host1": f"mount --bind '{copy}' {own}"})
    before = set(copy.iterdir())
    [_, [reply]] = serve_files(farhop, graph, [[], [SAVE]], new_tensor="e:1", tensor_dir=own, on=on)
    assert "does not see" in reply["error"]
    assert set(copy.iterdir()) == before


def test_a_resumed_job_leaves_a_tensor_that_was_saved_meanwhile(farhop, shards, demo):
    graph, saved = shards(demo), {"tensor_dir": "saved"}
    SAMPLED.stop(farhop, graph, save_as="emb", **saved)
    serve_files(farhop, graph, [[SAVE]], new_tensor="emb:1", **saved)
    job = SAMPLED.options | {"out": SAMPLED.out, "save_as": "emb", "resume": True}
    farhop.refuses("infer", graph, **job, **saved, saying=["saved in", "--overwrite"])


def test_resume_checks_the_tensor_of_a_finished_job(farhop, graph, other_model):
    job = {"model": SAGE, "save_as": "emb", "out": "y.npy", "resume": True}
    farhop.run("infer", graph, **job)
    assert "finished already" in farhop.run("infer", graph, **job).stderr
    flip_a_bit(next(graph.glob("tensor-*.h5")), random.Random(0))
    farhop.refuses("infer", graph, **job, saying=["damaged", "--overwrite"])
    farhop.run("infer", graph, model=other_model, save_as="emb", overwrite=True)
    farhop.refuses("infer", graph, **job, saying=["no saved tensor emb of this job"])


def test_a_receipt_does_not_replace_a_file_of_the_users(farhop, graph):
    farhop.write("emb.job", ["#!/bin/sh"])
    options = {"model": SAGE, "save_as": "emb", "tensor_dir": ".", "overwrite": True}
    farhop.refuses("infer", graph, **options, saying=["emb.job is in the way"])


@pytest.mark.parametrize(
    "step", ["syncing */attached-*.h5", "publishing */manifest.json"], ids=["early", "late"]
)
def test_attaches_that_overlap_all_count(farhop, graph, step):
    np.save(farhop.folder / "rows.npy", np.arange(200))
    with contextlib.ExitStack() as stack:

        def attach(name, at):
            start = gated(farhop, at, "attach", graph, node_data=f"{name}=rows.npy")
            return stack.enter_context(start)

        slow = attach("a", step)
        slow.wait()
        others = [attach(name, "awaiting *") for name in "bcdef"]
        # Where locks hold they all wait for the first, and elsewhere they all overtake it.
        assert len({gate.is_reached() for gate in others}) == 1
        for gate in slow, *others:
            gate.open()
        assert [gate.process.wait(TIME_LIMIT) for gate in (slow, *others)] == [0] * 6
    farhop.run("info", graph, verify=True)
    assert farhop.info(graph)["tensors"].keys() >= set("abcdef")
    assert (len(list(graph.glob("attached-*"))), list(graph.glob("*.tmp"))) == (6, [])


def test_servers_that_save_at_once_lose_nothing(farhop, graph):
    with contextlib.ExitStack() as stack:
        servers = []
        for name in "abc":
            (farhop.folder / name).mkdir()
            own = Farhop(farhop.program, farhop.folder / name)
            servers.append(stack.enter_context(serve_sockets(own, graph, new_tensor=f"{name}:1")))
        clients = dict(zip("abc", (server.connect() for server in servers), strict=True))
        for name, client in clients.items():
            client.send(*(line for value in range(15) for line in (push(name, value), SAVE)))
        for client in clients.values():
            assert all(client.receive().get("ok") for _ in range(30))
    assert [pull(farhop, graph, name)[7, 0] for name in "abc"] == [14] * 3


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGHUP], ids=["ctrl_c", "hang_up"])
def test_a_signal_from_the_terminal_saves_and_removes_the_socket(farhop, graph, blow):
    inherited = signal.signal(blow, signal.SIG_DFL)  # a test run in the background ignores it
    with serve_sockets(farhop, graph, new_tensor="emb:1", save_on_exit=True) as server:
        signal.signal(blow, inherited)
        server.connect().ask(**push("emb", 5))
        server.stop(request=blow)
    assert pull(farhop, graph, "emb")[7, 0] == 5


def test_partition_replaces_saved_tensors_but_nothing_of_the_users(farhop, graph, awkward):
    farhop.run("infer", graph, model=SAGE, save_as="emb")
    (graph / "mine.job").write_text("#!/bin/sh")
    words = "partition", *awkward.save(farhop.folder)
    farhop.refuses(*words, parts=3, out=graph, overwrite=True, saying=["mine.job"])
    (graph / "mine.job").unlink()
    assert re.search("warning: .* emb", partition_again(farhop, awkward).stderr)
    assert farhop.info(graph)["saved_tensors"] == {}
    farhop.run("infer", graph, model=SAGE, save_as="emb", resume=True)
    assert pull(farhop, graph, "emb").shape[0] == 200


@pytest.mark.parametrize("folder", [None, "saved"])
def test_info_lists_and_verifies_saved_tensors(farhop, graph, folder):
    serve_files(farhop, graph, [[SAVE]], new_tensor="emb:3", tensor_dir=folder)
    said = farhop.run("info", graph, verify=True, tensor_dir=folder).stdout
    assert "saved     emb: float32 [200, 3]" in said
    [file] = (farhop.folder / (folder or "graph")).glob("tensor-*.h5")
    flip_a_bit(file, random.Random(0))
    farhop.refuses("info", graph, verify=True, tensor_dir=folder, saying=[file.name, "damaged"])


def test_info_notices_the_saved_tensors_of_another_set(farhop, graph, shards, awkward):
    serve_files(farhop, shards(awkward, 3), [[SAVE]], new_tensor="emb:3", tensor_dir="saved")
    shutil.copytree(farhop.folder / "saved", graph, dirs_exist_ok=True)
    farhop.refuses("info", graph, verify=True, saying=["another shard set"])
    assert "another shard set" in farhop.run("info", graph).stderr
