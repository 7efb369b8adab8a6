"""--resume keeps only what it can verify, and no output replaces what it shouldn't."""

import json
import os
import random
import shutil
import subprocess

import h5py
import numpy as np
import pytest

from damage import DAMAGES, flip_a_bit
from graphs import AWKWARD
from harness import ROOT, TIME_LIMIT, Layout, read_batches, user_environment
from reference import assert_same_batches
from resumable import EXACT, SAMPLE, SAMPLED, WALK, save_deep_model

SAGE = AWKWARD / "models/sage.safetensors"
ATTRIBUTE = "user.farhop.job"
BATCHES = {"fanout": [2], "batch_size": 50, "checkpoint_every": 0, "threads": 1}
RESULTS = {
    "y.npy": ("infer", {"model": SAGE}),
    "y.h5": ("infer", {"model": SAGE}),
    "walks.csv": ("walk", {"length": 3, "walks": 2}),
    "batches": ("sample", BATCHES | {"epochs": 2}),
}


def needs_attributes(farhop):
    try:
        os.setxattr(farhop.folder, "user.test", b"")
    except OSError:
        pytest.skip("this file system has no extended attributes")


def test_resume_refuses_what_is_not_this_jobs_result(farhop, graph, other_model):
    job, out = {"model": SAGE, "out": "y.npy", "resume": True}, farhop.folder / "y.npy"
    out.write_text("junk")
    farhop.refuses("infer", graph, **job, saying=["y.npy", "--overwrite"])
    farhop.run("infer", graph, **job, overwrite=True)
    farhop.refuses("infer", graph, **job | {"model": other_model}, saying=["the model has changed"])
    whole = out.read_bytes()
    farhop.run("infer", graph, model=other_model, out="other.npy")
    for content in (farhop.folder / "other.npy").read_bytes(), whole[:200]:
        out.write_bytes(content)
        farhop.refuses("infer", graph, **job, saying=["has changed since"])
    out.unlink()
    out.write_bytes(whole)
    assert "finished already" in farhop.run("infer", graph, **job).stderr
    farhop.run("pull", graph, out="y.npy", overwrite=True)
    farhop.refuses("infer", graph, **job, saying=["nothing shows which job"])


@pytest.mark.parametrize("out", ["y.h5", "walks.csv", "batches"])
def test_resume_refuses_a_result_with_one_bit_changed(farhop, graph, out):
    command, options = RESULTS[out]
    farhop.run(command, graph, out=out, **options)
    path = farhop.folder / out
    flip_a_bit(max(path.iterdir()) if path.is_dir() else path, random.Random(0))
    farhop.refuses(command, graph, out=out, resume=True, **options, saying=["has changed since"])


def test_resume_refuses_a_batch_folder_that_lacks_a_file(farhop, graph):
    job = BATCHES | {"out": "batches", "resume": True}
    farhop.run("sample", graph, **job)
    (farhop.folder / "batches/notes.txt").write_text("mine")
    assert "finished already" in farhop.run("sample", graph, **job).stderr
    (farhop.folder / "batches/batches-000002.h5").unlink()
    farhop.refuses("sample", graph, **job, saying=["lacks batches-000002.h5"])


def test_a_copy_counts_only_with_its_record(farhop, graph):
    farhop.run("infer", graph, model=SAGE, out="y.npy")
    for name in "z.npy", "z.csv":
        shutil.copyfile(farhop.folder / "y.npy", farhop.folder / name)
        job = {"model": SAGE, "out": name, "resume": True}
        farhop.refuses("infer", graph, **job, saying=[f".{name}.farhop"])
        shutil.copyfile(farhop.folder / ".y.npy.farhop", farhop.folder / f".{name}.farhop")
    farhop.refuses("infer", graph, **job, saying=["not what farhop wrote"])
    assert "finished already" in farhop.run("infer", graph, **job | {"out": "z.npy"}).stderr


def test_a_moved_result_is_checked_by_its_attribute(farhop, graph):
    needs_attributes(farhop)
    farhop.run("infer", graph, model=SAGE, out="y.npy")
    moved = (farhop.folder / "y.npy").rename(farhop.folder / "z.npy")
    job = {"model": SAGE, "out": moved, "resume": True}
    assert "finished already" in farhop.run("infer", graph, **job).stderr
    flip_a_bit(moved, random.Random(0))
    farhop.refuses("infer", graph, **job, saying=["not what farhop wrote"])


def test_a_kill_between_the_record_and_the_result_leaves_either_known(farhop, graph, other_model):
    out, record, states = farhop.folder / "y.npy", farhop.folder / ".y.npy.farhop", []
    for model in SAGE, other_model:
        farhop.infer(graph, model=model)
        scores, line = farhop.folder / "scores.npy", farhop.folder / ".scores.npy.farhop"
        states.append((model, scores.read_bytes(), line.read_text()))
    record.write_text(states[1][2] + states[0][2])
    for (model, content, _), (other, *_) in zip(states, states[::-1], strict=True):
        out.write_bytes(content)
        farhop.run("infer", graph, model=model, out=out, resume=True)
        farhop.refuses("infer", graph, model=other, out=out, resume=True, saying=["the model"])


@pytest.mark.parametrize("out", RESULTS)
def test_a_result_with_only_the_first_releases_attribute_counts_if_whole(farhop, graph, out):
    needs_attributes(farhop)
    command, options = RESULTS[out]
    job, path = options | {"out": out, "resume": True}, farhop.folder / out
    farhop.run(command, graph, **job)
    (farhop.folder / f".{out}.farhop").unlink(missing_ok=True)
    identity = json.loads(os.getxattr(path, ATTRIBUTE))["job"]
    os.setxattr(path, ATTRIBUTE, json.dumps({"format_version": 1, "job": identity}).encode())
    assert "finished already" in farhop.run(command, graph, **job).stderr
    if path.is_dir():
        max(path.iterdir()).unlink()
    else:
        os.truncate(path, path.stat().st_size - 4)
    farhop.refuses(command, graph, **job, saying=["can't take it as finished"])


@pytest.mark.parametrize(
    ("job", "on"), [(SAMPLE, Layout()), (SAMPLED, Layout(ranks=1, hosts=2))], ids=["folder", "file"]
)
def test_damaged_segments_are_computed_again(farhop, shards, demo, job, on):
    graph, rng = shards(demo), random.Random(0)
    segments = sorted((job.stop(farhop, graph, saves=len(DAMAGES) + 3) / "segments").iterdir())
    for damage, segment in zip(DAMAGES, segments, strict=False):
        damage(segment, rng)
    said = job.run(farhop, graph, resume=True, on=on).stderr
    assert said.count("is damaged, so its batches are computed again") == len(DAMAGES) - 1
    job.assert_unbroken_result(farhop, graph)


def test_saved_work_of_another_job_is_not_merged(farhop, shards, demo):
    graph = shards(demo)
    theirs = WALK.stop(farhop, graph, seed=1).parent.rename(farhop.folder / "theirs") / "saved"
    ours = WALK.stop(farhop, graph)
    shutil.copytree(theirs, ours, dirs_exist_ok=True, ignore=shutil.ignore_patterns("job.json"))
    WALK.run(farhop, graph, resume=True)
    WALK.assert_unbroken_result(farhop, graph)


def test_a_pass_under_another_number_is_refused(farhop, shards, demo):
    save_deep_model(farhop, demo)
    [saved] = (EXACT.stop(farhop, shards(demo)) / "passes").iterdir()
    saved.rename(saved.with_name(f"pass-{int(saved.name.removeprefix('pass-')) + 1}"))
    options = {"out": EXACT.out, "resume": True, **EXACT.options}
    farhop.refuses("infer", shards(demo), saying=["is damaged"], **options)


def test_the_first_releases_work_is_refused_for_an_unknown_key_and_mended_if_cut(farhop):
    shutil.copytree(ROOT / "tests/data/format-1", farhop.folder, dirs_exist_ok=True)
    options = {"fanout": [3, 2], "batch_size": 50, "no_features": True}
    path = farhop.folder / "half.partial/saved/job.json"
    text = path.read_text()
    path.write_text(text.replace('"job":{', '"job":{"--novelty":"on",'))
    farhop.refuses("sample", "graph", out="half", resume=True, **options, saying=["--novelty"])
    path.write_text(text)
    os.truncate(path.parent / "segments/batches-000001.h5", 200)
    farhop.run("sample", "graph", out="half", resume=True, **options)
    assert_same_batches(read_batches(farhop.folder / "half"), farhop.sample("graph", **options))


def test_two_jobs_on_one_output_leave_one_whole_result(farhop, shards, demo):
    """The second is refused where locks hold, and elsewhere takes over."""
    graph = shards(demo)
    with SAMPLE.held(farhop, graph, seed=1) as first:
        [work] = farhop.folder.glob("batches.partial/attempt-*")
        SAMPLE.run(farhop, graph, status=2)
        assert work.exists()
        with SAMPLE.held(farhop, graph, saves=0, overwrite=True) as second:
            has_taken_over = second.is_reached()
            assert work.exists() != has_taken_over
            first.open()
            first.process.wait(TIME_LIMIT)
            second.open()
            statuses = first.process.returncode, second.process.wait(TIME_LIMIT)
    assert statuses == ((1, 0) if has_taken_over else (0, 2))
    SAMPLE.run(farhop, graph, out="whole", seed=int(statuses[0] == 0))
    assert_same_batches(*(read_batches(farhop.folder / out) for out in ("batches", "whole")))


def test_a_report_replaces_only_a_report_or_an_empty_file(farhop, graph):
    job = {"fanout": [1], "discard": True}
    (farhop.folder / "notes.json").write_text('{"mine": 1}')
    (farhop.folder / "link").symlink_to("notes.json")
    for name in "notes.json", "link":
        farhop.refuses("sample", graph, **job, report=name, saying=["no report", "--overwrite"])
    (farhop.folder / "empty").touch()
    for name, overwrite in ("empty", False), ("empty", False), ("link", True):
        farhop.run("sample", graph, **job, report=name, overwrite=overwrite)
        assert json.loads((farhop.folder / name).read_text())["seeds"] == 200
    assert (farhop.folder / "link").is_symlink()


def test_a_report_goes_through_a_fifo_or_a_link_to_standard_output(farhop, graph):
    fifo, link, log = (farhop.folder / name for name in ("fifo", "link", "log"))
    os.mkfifo(fifo)
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        farhop.run("sample", graph, fanout=[1], discard=True, report=fifo)
        assert json.load(reader)["seeds"] == 200
    link.symlink_to("/dev/stdout")
    command = [farhop.program, "sample", graph, "--fanout", "1", "--discard", "--report", link]
    with log.open("w") as output:
        print("earlier", file=output, flush=True)
        subprocess.run(
            command, stdout=output, env=user_environment(), check=True, timeout=TIME_LIMIT
        )
    earlier, report = log.read_text().split("\n", 1)
    assert (earlier, json.loads(report)["seeds"]) == ("earlier", 200)
    assert fifo.is_fifo()
    assert link.is_symlink()


@pytest.mark.parametrize(
    ("command", "options", "saying"),
    [
        ("infer", {"out": "y.npy", "report": "seeds.csv"}, "--nodes and --report"),
        ("infer", {"out": "y.npy", "report": "graph/manifest.json"}, "manifest.json"),
        ("infer", {"out": "y.npy", "report": "graph/tensors.json"}, "the graph's data"),
        ("infer", {"out": "y.npy", "report": "model"}, "--model and --report"),
        ("infer", {"out": "y.npy", "report": "to-y"}, "--report and --out"),
        ("infer", {"out": "soft.csv"}, "--nodes and --out"),
        ("walk", {"out": "hard.csv", "length": 2}, "--nodes and --out"),
        ("pull", {"out": "graph/part-00001.h5"}, "part-00001.h5"),
        ("serve", {"requests": "seeds.csv", "replies": "model"}, "--model and --replies"),
        ("serve", {"requests": "seeds.csv", "replies": "part"}, "part-00000.h5"),
        ("serve", {"requests": "seeds.csv", "replies": "r", "report": "r"}, "--replies and"),
    ],
)
def test_no_output_is_an_input(farhop, graph, command, options, saying):
    folder, inputs = farhop.folder, {}
    farhop.write("seeds.csv", [1, 2])
    shutil.copyfile(SAGE, folder / "model")
    (folder / "soft.csv").symlink_to("seeds.csv")
    (folder / "to-y").symlink_to("y.npy")
    (folder / "hard.csv").hardlink_to(folder / "seeds.csv")
    (folder / "part").hardlink_to(graph / "part-00000.h5")
    if command != "serve":
        inputs["nodes"] = "seeds.csv"
    if command in ("infer", "serve"):
        inputs["model"] = "model"
    farhop.refuses(command, "graph", overwrite=True, **inputs, **options, saying=[saying])


def test_partition_does_not_replace_the_folder_of_its_input(farhop):
    (farhop.folder / "data").mkdir()
    with h5py.File(farhop.folder / "data/part-00000.h5", "w") as file:
        file["edges"] = np.array([[0, 1], [1, 2], [2, 0]])
    options = {"edges": "data/part-00000.h5:/edges", "parts": 1, "overwrite": True}
    farhop.refuses("partition", out="data", **options, saying=["which the command reads"])
