"""Refusals of options, arrays and seed files. Doing as each message says gives the right result."""

import h5py
import numpy as np
import pytest
import scipy.sparse

from harness import read_batches
from stored_graph import cut, refusal, stored_edges

EDGES = [(0, 1), (1, 2), (2, 0), (3, 0)]
X = np.arange(8, dtype=np.float32).reshape(4, 2)
MATRIX = scipy.sparse.coo_matrix((np.ones(4), np.transpose(EDGES)), shape=(4, 4))
MARKET = ["%%MatrixMarket matrix coordinate {} general", "4 4 4"]


@pytest.fixture
def files(farhop):
    farhop.write("e", [f"{u},{v}" for u, v in EDGES])
    arrays = {"e": np.array(EDGES), "x": X, "top": X[:2], "rest": X[2:], "wide": np.ones((2, 3))}
    arrays |= {"dense": MATRIX.toarray(), "one": np.float32(1), "flags": np.array(EDGES) > 0}
    arrays |= {"huge": np.array(EDGES, np.uint64) + np.uint64(2**63), "nan": np.array([np.nan])}
    arrays |= {
        "short": np.ones(3, bool),
        "ints": np.array([0, 1, 0, 0]),
        "cube": np.ones((2, 2, 2), int),
    }
    arrays |= {"mask": np.array([0, 1, 0, 0], bool), "one_id": np.array([1]), "link": [[0], [1]]}
    for name, array in arrays.items():
        np.save(farhop.folder / f"{name}.npy", array)
    scipy.sparse.save_npz(farhop.folder / "dia.npz", MATRIX.todia())
    scipy.sparse.save_npz(farhop.folder / "csr.npz", MATRIX.tocsr())
    with h5py.File(farhop.folder / "a.h5", "w") as file:
        file["one"], file["x"] = 1.0, X
    for kind, value in ("complex", " 1 0"), ("pattern", ""):
        entries = [f"{u + 1} {v + 1}{value}" for u, v in EDGES]
        farhop.write(f"{kind}.mtx", [MARKET[0].format(kind), MARKET[1], *entries])
    farhop.write("rest.csv", ["4.0,5.0", "6.0,7.0"])
    farhop.write("parts", [0] * 4)
    farhop.write("few", [0] * 3)
    farhop.write("pairs", ["0,0"] * 4)
    farhop.write("dated", ["src,dst,day", *(f"{u},{v},01/02/2021" for u, v in EDGES)])
    farhop.write("unclear", ["a,b", "1,2"])
    farhop.write("named", ["node_id,b", "1,2"])
    (farhop.folder / "empty").mkdir()
    return farhop


DATED = "--edges dated --edge-data time=dated:day --date-format"


@pytest.mark.parametrize(
    ("wrong", "saying", "right"),
    [
        ("--edges dense.npy", "save_npz", "--edges csr.npz"),
        ("--edges dia.npz", "tocsr()", "--edges csr.npz"),
        ("--edges complex.mtx", "pattern matrix", "--edges pattern.mtx"),
        ("--edges flags.npy", "int64", "--edges e.npy"),
        ("--edges huge.npy", "text file", "--edges e"),
        ("--edges e.npy:edges", "Leave out :edges", "--edges e.npy"),
        ("--edges empty", "Name a file", "--edges e"),
        ("--edges e --features one.npy", "Save an array", "--edges e --features x.npy"),
        ("--edges e --features a.h5:one", "Save an array", "--edges e --features a.h5:x"),
        (
            "--edges e --features top.npy wide.npy",
            "all the same",
            "--edges e --features top.npy rest.npy",
        ),
        (
            "--edges e --features top.npy rest.csv",
            "one format",
            "--edges e --features top.npy rest.npy",
        ),
        ("--edges e --features pattern.mtx", ".npy file", "--edges e --features x.npy"),
        (
            "--edges e --features x.npy --labels top.npy",
            "each node",
            "--edges e --features x.npy --labels ints.npy",
        ),
        (
            "--edges e --features parts --classes x",
            "--node-data",
            "--edges e --node-data k=parts --classes k",
        ),
        ("--edges e --assignment few", "each node", "--edges e --assignment parts"),
        ("--edges e --assignment pairs", "one part a line", "--edges e --assignment parts"),
        (
            "--edges e --assignment parts --method metis",
            "Leave out --method",
            "--edges e --assignment parts",
        ),
        (f"{DATED} %m/%d", "%m/%d/%Y", f"{DATED} %m/%d/%Y"),
        (f"{DATED} %m/%d/%Y%Z", "Use %z", f"{DATED} %m/%d/%Y"),
    ],
)
def test_partition(files, wrong, saying, right):
    assert saying in refusal(files, wrong)
    cut(files, right)
    first = 1 if "mtx" in right else 0
    assert sorted(stored_edges(files)) == [(u + first, v + first) for u, v in EDGES]


@pytest.mark.parametrize(
    ("wrong", "saying", "right"),
    [
        ("--nodes short.npy", "each node", "--nodes mask.npy"),
        ("--nodes ints.npy", "astype(bool)", "--nodes mask.npy"),
        ("--nodes cube.npy", "one dimension", "--nodes one_id.npy"),
        ("--nodes unclear", "node_id", "--nodes named"),
        ("--links cube.npy", "(2, E)", "--links link.npy"),
        (
            "--nodes one_id.npy --time t --seed-times nan.npy",
            "every seed a time",
            "--nodes one_id.npy --time t --seed-times one_id.npy",
        ),
    ],
)
def test_seeds(files, wrong, saying, right):
    cut(files, "--edges e --edge-data t=ints.npy")
    options = {"fanout": [1], "out": "batches"}
    assert saying in files.run("sample", "graph", *wrong.split(), status=2, **options).stderr
    files.run("sample", "graph", *right.split(), **options)
    [batch] = read_batches(files.folder / "batches")
    assert batch["n_id"][batch["seed_index"]].tolist() == ([0, 1] if "link" in right else [1])


def test_attach(files):
    cut(files, "--edges e")
    assert "--edge-data" in files.run("attach", "graph", status=2).stderr
    assert (
        "one row for each" in files.run("attach", "graph", edge_data="w=top.npy", status=2).stderr
    )
    files.run("attach", "graph", edge_data="w=ints.npy")
    files.run("sample", "graph", nodes="one_id.npy", fanout=[-1], weight="w", discard=True)
    assert "edges/default/tensors/w" in (files.folder / "graph/manifest.json").read_text()
