"""The cures for tensors of nodes. cures.py explains a case."""

import numpy as np
import pytest

from cures import PAIRS, ROWS, TEN, Case, X, follow_cure, lines, npy, write
from stored_graph import refusal

TABLE = "id,a,b/1,.5,4/2,1.5,5/3,2.5,7"
MARKET = "%%MatrixMarket matrix coordinate pattern general/3 3 5/" + PAIRS.replace(",", " ")
# The last column is empty in all the rows from which the columns are settled.
LATE = [(node, node + 0.5, 1 if node == 70 else "") for node in range(1, 71)]
SHUFFLED = [3, 0, 4, 9, 2, 1, 8, 5, 7, 6]


def of_x(saying, x, mended=TABLE, **more):
    return Case(saying, x=x, words="--features x", mended={"x": mended}, **more)


CASES = [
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
    of_x("only a column of ids", "id/1/2/3"),
    Case(
        "only a column of ids",
        x="id/7/8/9",
        words="--features x --first-id 1",
        option="--id-column x=none",
        rows={1: [7], 2: [8], 3: [9]},
    ),
    of_x("holds no rows", "id,a,b"),
    of_x("rows are empty", npy(np.ones((3, 0)))),
    of_x("Give the tensor a row for each", npy(ROWS[:2])),
    of_x("NaN or infinite", "id,a,b/1,.5,4/2,1.5,5/3,,7", warns=True),
    Case(
        "Choose a smaller one",
        x=npy(ROWS),
        words=f"--features x --first-id {2**63 - 2}",
        instead="--features x --first-id 1",
    ),
    Case(
        "Without a column of ids",
        "a,b/b,c/c,a",
        npy(ROWS),
        "--features x",
        mended={"x": "id,u,v/a,.5,4/b,1.5,5/c,2.5,7"},
        edges=[("a", "b"), ("b", "c"), ("c", "a")],
        rows=dict(zip("abc", X.values(), strict=True)),
    ),
    Case(
        "ids or values",
        x="4,.5/5,1.5/7,2.5",
        words="--features x --first-id 1",
        option="--id-column x=none",
        rows={node: row[::-1] for node, row in X.items()},
    ),
    Case(
        "row numbers or",
        "0,2",
        ",p,a/0,4,.5/1,5,1.5/2,7,2.5",
        "--features x",
        "--id-column x=1",
        edges=[(0, 2)],
        rows={0: [4, 0.5], 1: [5, 1.5], 2: [7, 2.5]},
    ),
    Case(
        "pandas",
        x="0,1/1.5,5/2.5,7",
        words="--features x --first-id 1",
        option="--header x=no",
        rows=X | {1: [0, 1]},
    ),
    Case(
        "decimal commas",
        x="3,7/1,4/2,5",
        words="--features x",
        option="--id-column x=1",
        rows={1: [4], 2: [5], 3: [7]},
    ),
    Case(
        "decimal commas",
        x="0,4/0,5/1,7",
        words="--features x --first-id 1",
        option="--delimiter x=comma",
        rows={1: [0, 4], 2: [0, 5], 3: [1, 7]},
    ),
    Case(
        "Give --id-column a name",
        x=TABLE,
        words="--features x --id-column key",
        instead="--features x --id-column id",
    ),
    Case("Give names or numbers", x=TABLE, words="--features x:0-1", instead="--features x:a,b"),
    Case(
        "are for one column",
        x="id;a;b/1;.5 4;p/2;1.5 5;q/3;2.5 7;p",
        words="--features x --separator x=space",
        instead="--features x:2 --separator x=space",
    ),
    Case(
        "needs its tensor's name",
        x="id,a/1,.5:4/2,1.5:5/3,2.5:7",
        words="--features x --separator :",
        instead="--features x --separator x=:",
    ),
    Case(
        "names no tensor",
        x=TABLE,
        words="--features x --header features=yes",
        instead="--features x --header x=yes",
    ),
    Case(
        "takes NAME=FILE",
        x=TABLE,
        words="--features x --node-data x",
        instead="--features x --node-data z=x",
    ),
    Case(
        "Rename one",
        x=TABLE,
        words="--features x --node-data x=x",
        instead="--features x --node-data z=x",
    ),
    Case(
        "right --delimiter",
        x="a!b/.5!4/1.5!5/2.5!7",
        words="--features x --first-id 1",
        option="--delimiter x=!",
    ),
    Case(
        "right --id-column",
        x="name,k,a,b/p,1,.5,4/q,2,1.5,5/r,3,2.5,7",
        words="--features x:a,b",
        option="--id-column k",
    ),
    Case(
        "Use the ids of the edges",
        MARKET,
        TABLE.replace("/3,", "/9,"),
        "--features x",
        mended={"x": TABLE},
    ),
    Case(
        "more values than the first rows",
        x=lines(LATE, "{},{},{}"),
        words="--features x --id-column 1",
        mended={"x": "id,a,b/" + lines(LATE, "{},{},{}")},
        instead="--features x:a",
        rows={node: [value] for node, value, _ in LATE},
    ),
    of_x("Add the rows", "id,a,b/1,.5,4/2,1.5,5"),
    of_x("without grouping thousands. If", "id;a;b/1;.5;4/2;1.5;5/3;2.5;7 000 000"),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.saying)
def test_the_cure_gives_the_right_graph(farhop, case):
    follow_cure(farhop, case)


def test_a_cure_is_not_offered_against_the_files_content(farhop):
    write(farhop, {"x": npy(ROWS)})
    for edges, cure in {
        "1,3/0,1": "--first-id",
        "7,1/1,2": "--header",
        "1,2/1,3,.5/2,3": "adjlist",
    }.items():
        write(farhop, {"e": edges})
        assert cure not in refusal(farhop, "--edges e --features x")
