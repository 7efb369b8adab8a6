"""The cures for edges in arrays and matrices. cures.py explains a case."""

import gzip
import os
import zipfile

import h5py
import numpy as np
import pytest
import scipy.sparse

from cures import EDGES, PAIRS, ROWS, Case, follow_cure, npy, npz, of_edges, saved

ADJACENCY = scipy.sparse.coo_matrix((np.ones(5), np.transpose(EDGES) - 1))
MATRIX = "%%MatrixMarket matrix coordinate pattern general/3 3 5/" + PAIRS.replace(",", " ")
ENDLESS = {"descr": "<i8", "fortran_order": False, "shape": (2, 2**56)}


def sparse(matrix):
    return saved(scipy.sparse.save_npz, matrix)


def zipped(member, content):
    def save(stream):
        with zipfile.ZipFile(stream, "w") as archive:
            archive.writestr(member, content)

    return saved(save)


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
    of_edges(
        "the same names",
        ",a,b/a,0,1/c,0,0",
        ",a,b/a,0,1/b,0,0",
        words="--format matrix",
        edges=[("a", "b")],
    ),
    of_edges("Write 0", "0 1/? 0", "0 1/0 0", words="--format matrix", edges=[(0, 1)]),
    Case("leave out --delimiter", npy(EDGES), words="--delimiter tab", instead=""),
    Case("leave out a prefix", npy(EDGES), words="--src-prefix u", instead=""),
    Case(
        "--src-prefix and --dst-prefix",
        sparse(ADJACENCY.tocsr()[:1]),
        mended={"e": "1,2/1,3"},
        option="--src-prefix u --dst-prefix m",
        edges=[("u1", "m2"), ("u1", "m3")],
    ),
    of_edges(
        "other ids for the columns",
        MATRIX.replace("3 3 5", "3 4 5"),
        "1,11/2,13",
        edges=[(1, 11), (2, 13)],
    ),
    of_edges("Save numbers", hdf5(data=np.array(EDGES, "S1")), hdf5(data=EDGES)),
    of_edges(
        "impossible shape", hdf5(shape=(2**40, 2**40), dtype=int, chunks=(1, 2)), hdf5(data=EDGES)
    ),
    of_edges("as HDF5", hdf5(data=EDGES)[:-9], hdf5(data=EDGES)),
    of_edges(".npy header", npy(EDGES)[:30], npy(EDGES)),
    of_edges("cut short for", gzip.compress(npy(EDGES)[:-1]), gzip.compress(npy(EDGES))),
    of_edges("is not a .npy file", zipped("edges.npy", PAIRS), zipped("edges.npy", npy(EDGES))),
    of_edges("as a .npz file", npz(edges=EDGES)[:-9], npz(edges=EDGES)),
    of_edges(
        "Check the file, or free",
        gzip.compress(saved(np.lib.format.write_array_header_1_0, ENDLESS)),
        npy(EDGES),
    ),
    of_edges(
        "Give it two axes",
        npz(format="coo", shape=[3], data=[1], row=[0], col=[0]),
        sparse(ADJACENCY),
        words="--first-id 1",
    ),
    of_edges("should give the numbers", MATRIX.replace("3 3 5", "3 3"), MATRIX),
    of_edges("not among the nodes", MATRIX.replace("3 3 5", "2 2 5"), MATRIX),
    of_edges("after the last", MATRIX + "/1 1", MATRIX),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.saying)
def test_the_cure_gives_the_right_graph(farhop, case):
    follow_cure(farhop, case)


def test_a_count_of_nodes_that_no_memory_here_could_hold(farhop):
    if os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") > 128 * 2**30:
        pytest.skip("this machine may hold as many nodes as farhop takes")
    huge = MATRIX.replace("3 3 5", "4000000000 4000000000 5")
    follow_cure(farhop, of_edges("Check the file, or use a larger", huge, MATRIX))
