"""The main job on real input: Cora, with models trained by PyG."""

import numpy as np
import pytest

from harness import TWO_HOSTS, Farhop, every_layout
from reference import assert_close


@pytest.fixture(scope="module")
def cora(program, cora_folder, tmp_path_factory):
    farhop = Farhop(program, tmp_path_factory.mktemp("cora"))
    tensors = {name: cora_folder / f"{name}.npy" for name in ("features", "labels")}
    farhop.run("partition", edges=cora_folder / "edges.csv", parts=4, out="graph", **tensors)
    return farhop.folder / "graph"


def test_the_cut_is_metis_quality(farhop, cora):
    info = farhop.info(cora)
    assert (info["nodes"], info["edges"], info["parts"]) == (2708, 10556, 4)
    assert 0 < info["edge_cut"] < 0.15  # a random cut has 0.75


@every_layout
@pytest.mark.parametrize("kind", ["sage", "gcn"])
@pytest.mark.parametrize("fanout", [None, [-1, -1]], ids=["exact", "all_neighbours"])
def test_every_node_equals_pyg(farhop, cora, cora_folder, kind, fanout, on):
    models = cora_folder / "models"
    scores = farhop.infer(cora, model=models / f"{kind}.safetensors", fanout=fanout, on=on)
    assert_close(scores, np.load(models / f"{kind}.logits.npy"))


@pytest.mark.parametrize(("kind", "accuracy"), [("sage", 0.778), ("gcn", 0.804)])
def test_accuracy_on_two_hosts(farhop, cora, cora_folder, kind, accuracy):
    model, nodes = cora_folder / f"models/{kind}.safetensors", cora_folder / "test.txt"
    result = farhop.run("infer", cora, model=model, nodes=nodes, out="scores.npy", on=TWO_HOSTS)
    labels = np.load(cora_folder / "labels.npy")[np.loadtxt(nodes, dtype=int)]
    assert np.mean(np.load(farhop.folder / "scores.npy").argmax(axis=1) == labels) == accuracy
    assert f"accuracy {accuracy:.4f}" in (result.stdout + result.stderr).lower()
