"""What format version 1 stored must open for ever. Never regenerate tests/data/format-1.

It holds the awkward graph in two shards, its GraphSAGE scores as a saved tensor, and a stopped
`sample` and `infer` with the options below.
"""

import shutil

import h5py
import numpy as np
import pytest

from graphs import AWKWARD
from harness import ROOT, Layout, read_batches
from reference import assert_close, assert_same_batches

TWO_HOSTS = Layout(ranks=1, hosts=2)
SAGE = AWKWARD / "models/sage.safetensors"
LOGITS = np.load(AWKWARD / "models/sage.logits.npy")


@pytest.fixture(autouse=True)
def stored(farhop):
    shutil.copytree(ROOT / "tests/data/format-1", farhop.folder, dirs_exist_ok=True)


def test_shards_and_a_saved_tensor(farhop):
    farhop.run("info", "graph", verify=True)
    assert_close(farhop.infer("graph", model=SAGE, on=TWO_HOSTS), LOGITS)
    for tensor, expected in ("scores", LOGITS), ("x", np.load(AWKWARD / "features.npy")):
        farhop.run("pull", "graph", tensor=tensor, out=f"{tensor}.h5")
        with h5py.File(farhop.folder / f"{tensor}.h5") as file:
            assert_close(file["output"][()], expected)


def test_half_of_the_batches(farhop):
    options = {"fanout": [3, 2], "batch_size": 50, "no_features": True}
    farhop.run("sample", "graph", out="half", resume=True, report="report.json", **options)
    assert '"batches": 2' in (farhop.folder / "report.json").read_text()
    assert_same_batches(read_batches(farhop.folder / "half"), farhop.sample("graph", **options))


def test_a_saved_pass(farhop):
    said = farhop.run("infer", "graph", model=SAGE, out="half.npy", resume=True, on=TWO_HOSTS)
    assert "resuming after pass 1" in said.stderr
    assert_close(np.load(farhop.folder / "half.npy"), LOGITS)
