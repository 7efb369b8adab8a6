"""A format that isn't read is refused with a way to convert it, and that way gives the graph.

Commands are taken from the message. tests/pyg/check_conversions.py has those that need pandas,
NetworkX or PyTorch.
"""

import pickle
import re
import shutil
import subprocess
import zipfile

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from harness import TIME_LIMIT, unavailable
from stored_graph import cut, refusal, stored_edges

EDGES = [(1, 2), (2, 3), (3, 1), (1, 3), (3, 3)]
TABLE = ["src,dst", *(f"{u},{v}" for u, v in EDGES)]


def shell(farhop, command):
    if not shutil.which(program := command.split()[0]):
        unavailable(f"{program} is not installed")
    subprocess.run(["sh", "-c", command], cwd=farhop.folder, check=True, timeout=TIME_LIMIT)


def advice(farhop, file, pattern):
    """The part of the refusal of a file of edges that the pattern's group matches."""
    return re.search(pattern, refusal(farhop, f"--edges {file}"))[1]


def assert_right_graph(farhop, words):
    cut(farhop, f"--edges {words}")
    assert sorted(stored_edges(farhop)) == sorted(EDGES)


@pytest.mark.parametrize(
    ("packer", "file"),
    [
        ("bzip2", "e.bz2"),
        ("xz", "e.xz"),
        ("zstd --rm", "e.zst"),
        ("tar -cf e.tar", "e.tar"),
        ("tar -czf e.tgz", "e.tgz"),
    ],
)
def test_a_packed_file(farhop, packer, file):
    shell(farhop, f"{packer} {farhop.write('e', TABLE)}")
    (farhop.folder / "e").unlink(missing_ok=True)
    shell(farhop, advice(farhop, file, "Unpack it with ([^,.]+)") + " " + file)
    assert_right_graph(farhop, "e")


def test_a_zip_archive_of_tables(farhop):
    with zipfile.ZipFile(farhop.folder / "e.zip", "w") as archive:
        archive.writestr("e.csv", "\n".join(TABLE))
    assert "Unpack it, and name a file" in refusal(farhop, "--edges e.zip")
    shutil.unpack_archive(farhop.folder / "e.zip", farhop.folder)
    assert_right_graph(farhop, "e.csv")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16(farhop, encoding):
    (farhop.folder / "e").write_text("\ufeff" + "\r\n".join(TABLE), encoding)
    shell(farhop, advice(farhop, "e", r"(iconv .*)\.") + " e > e.csv")
    assert_right_graph(farhop, "e.csv")


def test_sqlite(farhop):
    rows = ", ".join(map(str, EDGES))
    shell(farhop, f"sqlite3 e 'create table links(src, dst); insert into links values {rows}'")
    command = advice(farhop, "e", r"(sqlite3 .*)\.")
    shell(farhop, command.replace("FILE", "e").replace("NAME", "links"))
    assert_right_graph(farhop, "table.csv")


@pytest.mark.parametrize("is_sparse", [False, True])
def test_matlab(farhop, is_sparse):
    matrix = scipy.sparse.csc_matrix((np.ones(5), np.transpose(EDGES) - 1))
    scipy.io.savemat(farhop.folder / "e.mat", {"A": matrix if is_sparse else np.float64(EDGES)})
    said = refusal(farhop, "--edges e.mat")
    value, *savers = re.search(r"Save (\S+) with (\S+), or with (\S+) if", said).groups()
    names = {"np": np, "scipy": scipy, "FILE": farhop.folder / "e.mat", "NAME": "A"}
    with (farhop.folder / "out").open("wb") as out:
        eval(savers[is_sparse], names)(out, eval(value, names))
    assert_right_graph(farhop, "out --first-id 1")


def test_matlab_7_3(farhop):
    """Such a file is HDF5 after a block of text, with each array transposed."""
    file = farhop.folder / "e.mat"
    with h5py.File(file, "w", userblock_size=512) as arrays:
        arrays["A"] = np.float64(EDGES).T
    with file.open("r+") as start:
        start.write("MATLAB 7.3 MAT-file, Platform: GLNXA64")
    names = {"np": np, "h5py": h5py, "FILE": file, "NAME": "A", "OUT": farhop.folder / "e.npy"}
    eval(advice(farhop, "e.mat", r"(np\.save.*)\."), names)
    assert np.load(names["OUT"]).shape == (5, 2)
    assert_right_graph(farhop, "e.npy")


@pytest.mark.parametrize("protocol", [2, 5])
def test_a_pickle(farhop, protocol):
    content = pickle.dumps(np.array(EDGES), protocol)
    (farhop.folder / "e").write_bytes(content)
    save = eval(advice(farhop, "e", r"save its arrays with (\S+)\."), {"np": np})
    save(farhop.folder / "e.npy", pickle.loads(content))
    assert_right_graph(farhop, "e.npy")


def test_a_missing_hdf5_filter(farhop):
    edges = EDGES * 100  # h5py doesn't compress a chunk that would grow
    with h5py.File(farhop.folder / "lzf.h5", "w") as file:
        file.create_dataset("edges", data=edges, compression="lzf")
    keywords = eval(f"dict({advice(farhop, 'lzf.h5', 'Save it again with ([^,]+),')})")
    with h5py.File(farhop.folder / "lzf.h5") as old, h5py.File(farhop.folder / "e.h5", "w") as new:
        new.create_dataset("edges", data=old["edges"], **keywords)
    cut(farhop, "--edges e.h5")
    assert stored_edges(farhop) == edges


R_TABLE = ['"","src","dst"', *(f'"{i + 1}",{u},{v}' for i, (u, v) in enumerate(EDGES))]


@pytest.mark.parametrize(
    ("start", "cure", "result"),
    [
        (b"RDX3\nX\n\0\0\0\3", "write.csv", R_TABLE),
        (b"X\n\0\0\0\3", "write.csv", R_TABLE),
        (b"Obj\1\4\x14avro.codec\x08null\0", "Save it as CSV", TABLE),
        (b"<!DOCTYPE html>\n<html></html>\n", "Download the raw file", TABLE),
        (b"version https://git-lfs.github.com/spec/v1\nsize 28\n", "git lfs pull", TABLE),
    ],
)
def test_a_cure_in_a_program_that_the_tests_lack(farhop, start, cure, result):
    """The cure isn't run: the table that it would give takes the file's place."""
    (farhop.folder / "e").write_bytes(start)
    assert cure in refusal(farhop, "--edges e")
    assert_right_graph(farhop, farhop.write("e", result))
