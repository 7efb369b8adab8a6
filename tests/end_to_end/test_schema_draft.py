"""What `farhop schema` guesses, and that its drafts partition as they are."""

import subprocess
import tomllib

import numpy as np
import pytest

from harness import TIME_LIMIT
from schemas import cut, public_folder, write_columns, write_files


def draft(farhop, *files):
    text = farhop.run("schema", *files).stdout
    return cut(farhop, text), tomllib.loads(text), text


def links_of(schema):
    return {(edges["type"][0], edges.get("target"), edges["type"][2]) for edges in schema["edges"]}


def test_movielens(farhop):
    stored, schema, text = draft(farhop, *sorted(public_folder("movielens").glob("*.csv")))
    assert {kind: len(stored.ids(kind)) for kind in stored.node_types} == {
        "movie": 9742,
        "user": 610,
    }
    assert [edges["type"] for edges in schema["edges"]] == [
        ["user", r, "movie"] for r in ("ratings", "tags")
    ]
    assert schema["edges"][0]["tensors"] == {"time": "timestamp", "rating": "rating"}
    assert stored.rows("movie", "x").shape == (9742, 20)
    assert "# Left out: 'title'" in text


def test_chinook(farhop):
    stored, schema, _ = draft(farhop, public_folder("chinook"))
    assert len(stored.node_types) == 10
    assert links_of(schema) == {
        ("album", "ArtistId", "artist"),
        ("customer", "SupportRepId", "employee"),
        ("employee", "ReportsTo", "employee"),
        ("invoice", "CustomerId", "customer"),
        ("invoice_line", "InvoiceId", "invoice"),
        ("invoice_line", "TrackId", "track"),
        ("playlist", "TrackId", "track"),
        ("track", "AlbumId", "album"),
        ("track", "GenreId", "genre"),
        ("track", "MediaTypeId", "media_type"),
    }
    assert schema["nodes"]["invoice"]["tensors"]["time"]["column"] == "InvoiceDate"


def test_a_made_up_shop(farhop):
    rows = range(24)
    users = {
        "id": [f"u{i}" for i in rows],
        'odd "name"\\\n#': [i % 5 for i in rows],
        "joined": [f"{i + 1}/1/2020" for i in rows],
        "renewed": ["1/2/2021", "3/4/2021"] * 12,
        "plan": ["free", "paid", ""] * 8,
    }
    write_columns(farhop.folder / "users.csv", users)
    write_columns(farhop.folder / "labels.csv", {"id": ["u3", "u1"], "label": ["a", "b"]})
    write_columns(farhop.folder / "follows.csv", {"src": users["id"], "dst": ["u0"] * 24})
    for year in 2020, 2021:
        orders = {"user_id": [*users["id"][1:], "gone"], "shop_id": [i % 3 for i in rows]}
        write_columns(farhop.folder / f"visits-{year}.csv", orders | {"batch": list(rows)})
    stored, schema, text = draft(farhop, ".")
    assert list(stored.node_types) == ["user", "shop"]
    assert links_of(schema) == {("user", "dst", "user"), ("user", "shop_id", "shop")}
    assert len(stored.edges("user__visits__shop")) == 46
    assert stored.rows("user", "x").shape == (24, 3)
    assert stored.rows("user", "y").tolist() == [-1, 1, -1, 0] + [-1] * 20
    assert schema["nodes"]["user"]["tensors"]["time"]["date"] == "%d/%m/%Y"
    assert "# Left out: 'renewed', whose dates fit both" in text


def test_arrays(farhop):
    arrays = {
        "paper": np.ones((9, 4)),
        "author": np.ones((5, 3)),
        "labels": np.arange(9),
        "writes": np.array([[0, 4, 1], [8, 0, 3]]),
    }
    for name, array in arrays.items():
        np.save(farhop.folder / f"{name}.npy", array)
    farhop.write("near.mtx", ["%%MatrixMarket matrix coordinate pattern general", "3 3 1", "1 3"])
    stored, _, _ = draft(farhop, *(f"{name}.npy" for name in arrays), "near.mtx")
    assert stored.edges("node__near__node") == {0: (1, 3)}
    assert stored.edges("author__writes__paper") == {0: (0, 8), 1: (4, 0), 2: (1, 3)}
    assert stored.rows("paper", "y").tolist() == list(range(9))


@pytest.mark.parametrize("how", ["--out", ">"])
def test_paths_start_from_where_the_draft_is_saved(farhop, how):
    write_files(farhop, pairs="1,2\n1,3\n2,3\n")
    (farhop.folder / "plans").mkdir()
    command = ["sh", "-c", f'"$0" schema pairs.csv {how} plans/s.toml', farhop.program]
    subprocess.run(command, cwd=farhop.folder, check=True, timeout=TIME_LIMIT)
    farhop.run("partition", schema="plans/s.toml", parts=1, out="graph")
    assert farhop.info("graph")["edge_types"]["node__pairs__node"]["edges"] == 3


def test_no_file_is_lost(farhop):
    write_files(farhop, pairs="src,dst\n1,2\n")
    farhop.write("s.toml", ["# edited"])
    farhop.refuses("schema", "pairs.csv", out="s.toml", saying=["--overwrite"])
    farhop.refuses("schema", "pairs.csv", out="pairs.csv", overwrite=True, saying=["reads"])
    farhop.refuses("schema", "absent.csv", saying=["absent.csv"])
    farhop.refuses("schema", saying=["name the tables"])
