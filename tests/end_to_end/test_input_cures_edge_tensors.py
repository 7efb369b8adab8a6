"""The cures for tensors of edges, with dates and classes. cures.py explains a case."""

import numpy as np
import pytest

from cures import EDGES, TEN, Case, follow_cure, lines, npy

DAYS = [86400 * day for day in range(1, 6)]
ISO = "/".join(f"1970-01-0{day}" for day in range(2, 7))
COUNT = [1, 2, 3, 4, 5]


def with_column(values, header="src,dst,v"):
    rows = (f"{u},{v},{value}" for (u, v), value in zip(EDGES, values.split("/"), strict=True))
    return "/".join([header, *rows]).replace("\\", "//")


def of_v(saying, column, values, mended=None, **more):
    files = {"e": with_column(mended)} if mended else {}
    return Case(
        saying, with_column(column), words="--edge-data v=e:v", mended=files, values=values, **more
    )


def of_dates(saying, date, wrong, right, seconds):
    words = "--edge-data v=e:v --date-format v="
    edges = with_column("/".join([date] * 5))
    return Case(saying, edges, words=words + wrong, instead=words + right, values=[seconds] * 5)


CASES = [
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
    of_dates("another --date-format", "1970.02.01", "%Y.%m", "%Y.%d.%m", 86400),
    of_dates("must be %I", "1970-01-01 01PM", "'%F %H%p'", "'%F %I%p'", 13 * 3600),
    of_dates("A month is %m", "1970.02.01", "%Y.%M.%d", "%Y.%m.%d", 31 * 86400),
    of_dates("spell out UTC", "1970-01-02 UTC", "'%F %Z'", "'%F UTC'", 86400),
    of_dates("Use %z", "1970-01-02 +0100", "'%F %Z'", "'%F %z'", 23 * 3600),
    Case(
        "header or a class",
        x="c/a/b/a/b",
        words="--edge-data v=x",
        option="--header v=no",
        values=[2, 0, 1, 0, 1],
    ),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.saying)
def test_the_cure_gives_the_right_graph(farhop, case):
    follow_cure(farhop, case)
