"""The cures for edges in arrays and matrices. cures.py explains a case."""

import gzip

import h5py
import numpy as np
import pytest
import scipy.sparse

from cures import EDGES, PAIRS, ROWS, Case, follow_cure, npy, npz, of_edges, saved

ADJACENCY = scipy.sparse.coo_matrix((np.ones(5), np.transpose(EDGES) - 1))
MATRIX = "%%MatrixMarket matrix coordinate pattern general/3 3 5/" + PAIRS.replace(",", " ")


def sparse(matrix):
    return saved(scipy.sparse.save_npz, matrix)


def hdf5(**dataset):
    def save(stream):
        with h5py.File(stream, "w") as file:
            file.create_dataset("edges", **dataset)

    return saved(save)


CASES = [
    Case("(2, 2)", npy([[1, 2], [3, 4]]), option="--edges-in rows", edges=[(1, 2), (3, 4)]),
    Case("(2, 2)", npy([[1, 2], [3, 4]]), option="--edges-in columns", edges=[(1, 3), (2, 4)]),
    Case("Pick one", npz(a=EDGES, b=ROWS), instead="--edges e:a"),
    Case("Leave out :a", npy(EDGES), words="--edges e:a", instead=""),
    Case("leave out --header", npy(EDGES), words="--header no", instead=""),
    Case("a whole graph", MATRIX, words="--edges e e", instead=""),
    of_edges("Save edges as", npy(np.ones((5, 3), int)), npy(EDGES)),
    of_edges("is no id", npy(np.add(EDGES, 0.5)), npy(EDGES)),
    of_edges("booleans", npy(np.ones((5, 2), bool)), npy(EDGES)),
    of_edges("no plain number", npy(np.array(EDGES, str)), npy(EDGES)),
    of_edges("cut short", npy(EDGES)[:-1], npy(EDGES)),
    of_edges("Unpack it", gzip.compress(npz(edges=EDGES)), npz(edges=EDGES)),
    of_edges(
        "compression='gzip'",
        hdf5(data=np.ones((500, 2)), compression="lzf"),
        hdf5(data=EDGES, compression="gzip"),
    ),
    of_edges("no value was written", hdf5(shape=(5, 2), dtype=int), hdf5(data=EDGES)),
    of_edges("save_npz", npy(ADJACENCY.toarray()), sparse(ADJACENCY.tocsr()), words="--first-id 1"),
    of_edges(
        "tocsr()",
        sparse(ADJACENCY.todia()),
        sparse(ADJACENCY.todia().tocsr()),
        words="--first-id 1",
    ),
    of_edges(
        "don't fit",
        npz(format="coo", shape=[3, 3], data=[1], row=[0], col=[3]),
        sparse(ADJACENCY),
        words="--first-id 1",
    ),
    of_edges(
        "square matrix", sparse(ADJACENCY.tocsr()[:2]), sparse(ADJACENCY), words="--first-id 1"
    ),
    of_edges("square matrix", MATRIX.replace("3 3 5", "3 4 5"), MATRIX),
    of_edges("coordinate format", MATRIX.replace("coordinate", "array"), MATRIX),
    of_edges("complex", MATRIX.replace("pattern", "complex"), MATRIX),
    of_edges("ends after 4", MATRIX[:-4], MATRIX),
    of_edges(
        "not its columns",
        "a,0,1/b,0,0",
        ",a,b/a,0,1/b,0,0",
        words="--format matrix",
        edges=[("a", "b")],
    ),
    of_edges("Write 0", "0 1/? 0", "0 1/0 0", words="--format matrix", edges=[(0, 1)]),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.saying)
def test_the_cure_gives_the_right_graph(farhop, case):
    follow_cure(farhop, case)
