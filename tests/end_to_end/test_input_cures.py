"""Each refusal or warning about a graph's files offers a cure, and following it gives the graph.

A case starts from the clean files below and spoils some. Its cure is an option, which the message
must name, or else an edit, which brings the clean files back. All lead to the same shards.
"""

import gzip
import io
from dataclasses import dataclass, field

import h5py
import numpy as np
import pytest
import scipy.sparse

from stored_graph import cut, refusal, stored_edges, stored_rows

EDGES = [(1, 2), (2, 3), (3, 1), (1, 3), (3, 3)]
PAIRS = "1,2/2,3/3,1/1,3/3,3"
X = {1: [0.5, 4], 2: [1.5, 5], 3: [2.5, 7]}
ROWS = np.array(list(X.values()))
ADJACENCY = scipy.sparse.coo_matrix((np.ones(5), np.transpose(EDGES) - 1))


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def npy(array):
    return saved(np.save, np.array(array))


def npz(**arrays):
    return saved(np.savez, **arrays)


def sparse(matrix):
    return saved(scipy.sparse.save_npz, matrix)


def hdf5(**dataset):
    def save(stream):
        with h5py.File(stream, "w") as file:
            file.create_dataset("edges", **dataset)

    return saved(save)


def with_column(values, header="src,dst,v"):
    rows = (f"{u},{v},{value}" for (u, v), value in zip(EDGES, values.split("/"), strict=True))
    return "/".join([header, *rows]).replace("\\", "//")


@dataclass
class Case:
    saying: str
    e: str | bytes = PAIRS  # the edges; a slash ends a line, and two are a slash
    x: str | bytes | None = None
    words: str = ""
    option: str = ""  # the cure
    mended: dict = field(default_factory=dict)  # or these files
    instead: str | None = None  # or these words
    warns: bool = False
    edges: list = field(default_factory=lambda: EDGES)
    rows: dict = field(default_factory=lambda: X)
    values: list | None = None  # of the edge tensor v


def of_edges(saying, e, mended=PAIRS, **more):
    return Case(saying, e=e, mended={"e": mended}, **more)


def of_x(saying, x, mended="id,a,b/1,.5,4/2,1.5,5/3,2.5,7", **more):
    return Case(saying, x=x, words="--features x", mended={"x": mended}, **more)


def of_v(saying, column, values, mended=None, **more):
    files = {"e": with_column(mended)} if mended else {}
    return Case(
        saying, with_column(column), words="--edge-data v=e:v", mended=files, values=values, **more
    )


ENDS = "--src-column 2 --dst-column 3"
MATRIX = "%%MatrixMarket matrix coordinate pattern general/3 3 5/" + PAIRS.replace(",", " ")
RING = [(node, node + 1) for node in range(20)]
TEN = [(node, (node + 1) % 10) for node in range(10)]
SHUFFLED = [3, 0, 4, 9, 2, 1, 8, 5, 7, 6]
DAYS = [86400 * day for day in range(1, 6)]
ISO = "/".join(f"1970-01-0{day}" for day in range(2, 7))
COUNT = [1, 2, 3, 4, 5]


def lines(rows, pattern):
    return "/".join(pattern.format(*row) for row in rows)


TABLES_OF_EDGES = [
    Case("may be a header", "p,q/a,b/b,c", option="--header yes", edges=[("a", "b"), ("b", "c")]),
    Case("may be a header", "p,q/a,b", option="--header no", edges=[("p", "q"), ("a", "b")]),
    Case(
        "match the file's counts",
        "21,20/" + lines(RING, "{},{}"),
        option="--header yes",
        edges=RING,
    ),
    Case(
        "mark decimals",
        "a b 0,5/b a 1,5",
        option="--delimiter space",
        edges=[("a", "b"), ("b", "a")],
    ),
    Case("counts its rows", lines([(i, *e) for i, e in enumerate(EDGES)], "{},{},{}"), option=ENDS),
    Case("unclear", "w,u,target/" + lines(EDGES, "7,{},{}"), option=ENDS),
    Case("two columns may be", "target,from,to/" + lines(EDGES, "7,{},{}"), option=ENDS),
    Case("named like a value", "year,a,b/" + lines(EDGES, "2020,{},{}"), option=ENDS, warns=True),
    Case("holds dates", lines(EDGES, "2020-01-01,{},{}"), option=ENDS, warns=True),
    Case("holds fractions", lines(EDGES, "0.5,{},{}"), option=ENDS, warns=True),
    Case("unlike the next two", lines(EDGES, "31220 {} {}"), option=ENDS, warns=True),
    Case("unlike the next two", lines(EDGES, "e {} {}"), option=ENDS, warns=True),
    Case(
        "may mark a missing",
        lines(EDGES, "{} -> {}"),
        option="--src-column 1 --dst-column 3",
        warns=True,
    ),
    Case(
        "columns beside it",
        "a likes b/b likes a",
        option="--src-column 1 --dst-column 3",
        warns=True,
        edges=[("a", "b"), ("b", "a")],
    ),
    Case(
        "ids in all its columns",
        "1 2 3 4/2 3 4 1/4 1 2 3/3 4 1 2",
        option="--format adjlist",
        warns=True,
        edges=[(u, v) for u in range(1, 5) for v in range(1, 5) if u != v],
    ),
    Case("it has 2 fields", "1 2 3/2 3/3 1 3", option="--format adjlist"),
    Case("holds lists", "1\t2,3/2\t3/3\t1,3", option="--format adjlist", warns=True),
    Case(
        "punctuation",
        "1: 2 3/2: 3 3/3: 1 3",
        option="--format adjlist",
        warns=True,
        edges=[*EDGES, (2, 3)],
    ),
    Case(
        "numbers its columns",
        "0,1,2/0,1,0/0,0,1/1,0,0",
        words="--format matrix",
        option="--header yes",
        edges=[(0, 1), (1, 2), (2, 0)],
    ),
    Case(
        "has no column",
        words="--src-column a --dst-column b",
        instead="--src-column 1 --dst-column 2",
    ),
    Case(
        "must differ",
        words="--src-column 1 --dst-column 1",
        instead="--src-column 1 --dst-column 2",
    ),
    Case("leave out :2", words="--edges e:2", instead="--edges e"),
    Case("--edges-in is for arrays", words="--edges-in rows", instead=""),
    Case(
        "no METIS graph", PAIRS.replace(",", " "), words="--format metis", instead="--format table"
    ),
    Case(
        "Pass one of them",
        "1,2",
        words="--undirected --add-reverses",
        instead="--undirected",
        edges=[(1, 2), (2, 1)],
    ),
    Case(
        "needs a letter",
        "1,1",
        words="--src-prefix 1",
        instead="--src-prefix u",
        edges=[("u1", "1")],
    ),
    of_edges("Save its transpose", "1,2,3,1,3/2,3,1,3,3"),
    of_edges("two ids", "1/2/3"),
    of_edges("it has 1 field", PAIRS + "/4", PAIRS + "/#4"),
    of_edges("repeats the header", f"src,dst/{PAIRS}/src,dst"),
    of_edges("an id is missing", PAIRS + "/4,"),
    of_edges("among integer ids", PAIRS + "/4,NaN"),
    of_edges("may mark a missing", PAIRS + "/3,?", warns=True),
    of_edges("may mark a missing", PAIRS + "/3,-1", warns=True),
    of_edges(
        "may mark a missing",
        "src,dst/ann,bob/bob,NULL",
        "src,dst/ann,bob",
        edges=[("ann", "bob")],
        warns=True,
    ),
    of_edges("punctuation", lines(EDGES, "({},{}"), warns=True),
    of_edges("group thousands", "1;2/1.000;2", "1;2/1000;2", edges=[(1, 2), (1000, 2)]),
    of_edges("lost digits", PAIRS + "/1.23457E+11,1"),
    of_edges("not UTF-8", b"src,dst\n\xe9,b", "src,dst/é,b", edges=[("é", "b")]),
    of_edges("UTF-16", "1,2\n".encode("utf-16")),
    of_edges("NUL bytes", b"1,2\n\0\0"),
    of_edges("never closed", PAIRS + '/"3,4'),
    of_edges("misplaced", 'src,dst/a"b"c,d', 'src,dst/"a""b""c",d', edges=[('a"b"c', "d")]),
    of_edges(
        "may be a comment",
        "src,dst/a,b/#c,a",
        'src,dst/a,b/"#c",a',
        edges=[("a", "b"), ("#c", "a")],
    ),
    of_edges("holds no edges", "src,dst"),
    of_edges(
        "gzip", gzip.compress(b"1,2\n" * 99)[:-9], gzip.compress(PAIRS.replace("/", "\n").encode())
    ),
]

OTHER_EDGES = [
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

NODE_TENSORS = [
    Case("run from 1 to 3", x=npy(ROWS), words="--features x", option="--first-id 1"),
    Case(
        "run from 11 to 13",
        "11,13",
        npy(ROWS),
        "--features x",
        "--first-id 11",
        edges=[(11, 13)],
        rows={node + 10: row for node, row in X.items()},
    ),
    Case(
        "leave out --first-id",
        "0,2",
        npy(ROWS),
        "--features x --first-id 1",
        instead="--features x",
        edges=[(0, 2)],
        rows=dict(enumerate(X.values())),
    ),
    Case(
        "is a header",
        "p,q/" + PAIRS,
        npy(ROWS),
        "--features x --first-id 1 --header no",
        instead="--features x --first-id 1 --header yes",
    ),
    Case(
        "ids or values", x="3,2.5,7/1,.5,4/2,1.5,5", words="--features x", option="--id-column x=1"
    ),
    Case(
        "row numbers or",
        x=",p,a,b/0,3,2.5,7/1,1,.5,4/2,2,1.5,5",
        words="--features x",
        option="--id-column x=2",
    ),
    Case(
        "pandas",
        x="0,1/.5,4/1.5,5/2.5,7",
        words="--features x --first-id 1",
        option="--header x=yes",
    ),
    Case(
        "decimal commas",
        x="0,5/1,5/2,5",
        words="--features x --first-id 1 --separator x=none",
        option="--delimiter x=semicolon",
        rows={1: [0.5], 2: [1.5], 3: [2.5]},
    ),
    Case(
        "no row for 1 node",
        x="id,a,b/1,.5,4/2,1.5,5",
        words="--features x",
        option="--fill-missing",
        rows=X | {3: [0, 0]},
    ),
    Case(
        "duplicate id",
        x="id,k,a,b/1,1,.5,4/1,2,1.5,5/2,3,2.5,7",
        words="--features x:a,b",
        option="--id-column k",
    ),
    Case(
        "no row for 1 node",
        x="id,k,a,b/0,1,.5,4/1,2,1.5,5/2,3,2.5,7",
        words="--features x:a,b",
        option="--id-column x=k",
    ),
    Case(
        "looks like node ids",
        x="a,b,paper_id/2.5,7,3/.5,4,1/1.5,5,2",
        words="--features x --first-id 1",
        option="--id-column x=3",
        warns=True,
    ),
    Case(
        "looks like node ids",
        lines(TEN, "{},{}"),
        lines(zip(SHUFFLED), "{0}.5 {0}"),
        "--features x",
        "--id-column x=2",
        warns=True,
        edges=TEN,
        rows={node: [node + 0.5] for node in range(10)},
    ),
    Case(
        "is no number",
        x="id,a,b,c/1,.5,4,u/2,1.5,5,v/3,2.5,7,u",
        words="--features x",
        instead="--features x:2-3",
    ),
    Case(
        "date among numbers",
        x="id,a,b,c/1,.5,4,2020-01-01/2,1.5,5,/3,2.5,7,",
        words="--features x",
        instead="--features x:2-3",
    ),
    Case(
        "run backwards",
        x="id,a,b/1,.5,4/2,1.5,5/3,2.5,7",
        words="--features x:3-2",
        instead="--features x:2-3",
    ),
    Case(
        "If it is a list",
        x="id\ta/1\t10:20/2\t11:21/3\t12:22",
        words="--features x",
        option="--separator x=:",
        rows={1: [10, 20], 2: [11, 21], 3: [12, 22]},
    ),
    of_x("none of its ids", "id,a,b/7,.5,8/8,.5,8/9,.5,8"),
    of_x("duplicate id", "id,a,b/1,.5,4/2,1.5,5/3,2.5,7/3,2.5,7"),
    of_x("is text", "id,a,b/1,.5,4/2,1.5,5/3,2.5,7/Total,4.5,16"),
    of_x("the id is missing", "id,a,b/1,.5,4/2,1.5,5/,2.5,7"),
    of_x("mix points and commas", "id;a;b/1;0.5;4/2;1,5;5/3;2.5;7"),
    of_x("group thousands", "id;a;b/1;1,234;4/2;1;5/3;2;7"),
    of_x("is no list of 2", "id\tv/1\t.5 4/2\t1.5 5/3\t2.5 7 1", "id\tv/1\t.5 4/2\t1.5 5/3\t2.5 7"),
    of_x("announces 3 rows", "3 2/1 .5 4/2 1.5 5", "3 2/1 .5 4/2 1.5 5/3 2.5 7"),
    of_x("no column of values", "id,label/1,0/2,1/3,0"),
    of_x("holds no rows", "id,a,b"),
    of_x("rows are empty", npy(np.ones((3, 0)))),
    of_x("Give the tensor a row for each", npy(ROWS[:2])),
    of_x("NaN or infinite", "id,a,b/1,.5,4/2,1.5,5/3,,7", warns=True),
]

EDGE_TENSORS = [
    of_v(
        "--date-format",
        "/".join(f"1\\{day}\\1970" for day in range(2, 7)),
        DAYS,
        option="--date-format %m/%d/%Y",
    ),
    of_v(
        "--date-format",
        "/".join(f"{day} Jan 70" for day in range(2, 7)),
        DAYS,
        option="--date-format 'v=%d %b %y'",
    ),
    of_v(
        "class names",
        "/".join(f"1.2.1{i}" for i in range(5)),
        [0, 1, 2, 3, 4],
        option="--classes v",
    ),
    of_v(
        "seem to be dates",
        "1970-01/1970-02/1970-01/1970-01/1970-01",
        [0, 31 * 86400, 0, 0, 0],
        option="--date-format %Y-%m",
        warns=True,
    ),
    of_v("with a unit", "w=1/w=2/w=3/w=4/w=5", COUNT, "1/2/3/4/5", warns=True),
    of_v("two classes", "a/a./b/b/a", [0, 0, 1, 1, 0], "a/a/b/b/a", warns=True),
    Case(
        "count of days",
        with_column("25570/25571/25572/25573/25574", "src,dst,date"),
        words="--edge-data v=e:3",
        mended={"e": with_column(ISO)},
        warns=True,
        values=DAYS,
    ),
    of_v("date is missing", ISO.replace("1970-01-04", ""), DAYS, ISO),
    of_v("no ISO 8601", ISO.replace("01-04", "02-30"), DAYS, ISO),
    of_v("with a unit", "$1.00/$2.00/$3.00/$4.00/$5.00", COUNT, "1/2/3/4/5"),
    of_v("grouped thousands", '"1,000.5"/"2,000.5"/"3,000.5"/"4,000.5"/5', COUNT, "1/2/3/4/5"),
    of_v("with a unit", "1 m/2 m/3 m/4 m/5 m", [0, 1, 2, 3, 4], option="--classes v", warns=True),
    of_v(
        "lists of numbers",
        "1|2/1|3/1|2/1|2/1|2",
        [[1, 2], [1, 3], *[[1, 2]] * 3],
        option="--separator v=bar",
        warns=True,
    ),
    of_v("two classes", "a/A/b/b/a", [0, 0, 1, 1, 0], "a/a/b/b/a", warns=True),
    Case(
        "nearly all are distinct",
        "src,dst,v/" + lines(TEN, "{0},{1},x{0}"),
        words="--edge-data v=e:v",
        option="--classes v",
        warns=True,
        edges=TEN,
        values=list(range(10)),
    ),
    Case(
        "FILE:w",
        lines(EDGES, "{0} {1} {{'w': {0}}}"),
        words="--edge-data v=e:3",
        instead="--edge-data v=e:w",
        values=[1, 2, 3, 1, 3],
    ),
    Case(
        "is an edge list",
        with_column("1/2/3/4/5"),
        words="--edge-data v=e",
        instead="--edge-data v=e:3",
        values=COUNT,
    ),
    Case(
        "header or a class",
        x="kind/a/b/a/b/a",
        words="--edge-data v=x",
        option="--header v=yes",
        values=[0, 1, 0, 1, 0],
    ),
    Case(
        "one row for each edge",
        x="1/2/3/4",
        words="--edge-data v=x",
        mended={"x": "1/2/3/4/5"},
        values=COUNT,
    ),
    Case(
        "NaT",
        x=npy(np.array(["NaT"] * 5, "M8[s]")),
        words="--edge-data v=x",
        mended={"x": npy(np.array(DAYS, "M8[s]"))},
        values=DAYS,
    ),
    *(
        Case(
            saying,
            "1,2,1/2,3,2",
            "3,1,3/1,3,4/3,3,5",
            f"--edges e x {words}",
            instead="--edges e x --edge-data v=e:3 --edge-data v=x:3",
            values=COUNT,
        )
        for saying, words in [
            ("Repeat --edge-data", "--edge-data v=e:3"),
            ("another order", "--edge-data v=x:3 --edge-data v=e:3"),
            ("other columns", "--edge-data v=e:3 --edge-data v=x:2-3"),
        ]
    ),
]


def write(farhop, files):
    for name, content in files.items():
        if isinstance(content, str):
            content = "/".join(part.replace("/", "\n") for part in content.split("//")).encode()
        if content is not None:
            (farhop.folder / name).write_bytes(content)


def command(words):
    return words if "--edges " in words else f"--edges e {words}"


@pytest.mark.parametrize(
    "case",
    TABLES_OF_EDGES + OTHER_EDGES + NODE_TENSORS + EDGE_TENSORS,
    ids=lambda case: case.saying,
)
def test_the_cure_gives_the_right_graph(farhop, case):
    write(farhop, {"e": case.e, "x": case.x})
    said = (
        cut(farhop, command(case.words), case.saying)
        if case.warns
        else refusal(farhop, command(case.words))
    )
    assert case.saying in said
    assert not case.option or any(word in said for word in case.option.split() if "--" in word)

    write(farhop, case.mended)
    words = f"{case.words} {case.option}" if case.instead is None else case.instead
    cut(farhop, command(words))
    assert sorted(stored_edges(farhop)) == sorted(case.edges)
    if "--features" in words:
        assert {
            node: row for node, row in stored_rows(farhop, "x").items() if node in case.rows
        } == case.rows
    if case.values:
        assert [value for *_, value in stored_edges(farhop, "v")] == case.values


def test_a_cure_is_not_offered_against_the_files_content(farhop):
    write(farhop, {"x": npy(ROWS)})
    for edges, cure in {
        "1,3/0,1": "--first-id",
        "7,1/1,2": "--header",
        "1,2/1,3,.5/2,3": "adjlist",
    }.items():
        write(farhop, {"e": edges})
        assert cure not in refusal(farhop, "--edges e --features x")
