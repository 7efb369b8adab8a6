"""What a schema's tensors hold, and the messages for schemas and tables that are wrong."""

import re
import resource

import numpy as np
import pytest

from harness import ROOT
from schemas import cut, refuses, write_columns, write_files

ITEMS = """\
id,size,price,tags,day,us_day,vector,level
7,small,2,a|b,2021-01-02,1/2/2021,"[1, 2]",10
3,big,,b| c (d),2021-01-04T00:00:30Z,1/4/2021,"[3, nan]",9.0
5,,6,,,,,
9,big,10,"['a', 'x, y']",2021-01-03,1/3/2021,"[5, 6]",2
"""
HEAD = '[nodes.item]\nfile = "items.csv"\nid = "id"\n'
SECOND = 1609545600  # 2021-01-02
DAY = 86400
Z = np.sqrt(1.5)


@pytest.fixture(autouse=True)
def tables(farhop):
    write_files(
        farhop, items=ITEMS, buys="user,item\nann,7\nbob,3\n", more="item,n,word\n9,1,u\n3,3,v\n"
    )
    np.save(farhop.folder / "half.npy", np.array([[1, 4], [3, 4], [np.nan, 4], [2, 4]], np.float16))
    np.save(farhop.folder / "codes.npy", np.array([30, 4, 30, 4], np.int8))


@pytest.mark.parametrize(
    ("line", "dtype", "rows"),
    [
        ('y = "size"', "int64", [1, 0, -1, 0]),
        ("t = 1", "int64", [7, 3, 5, 9]),
        ('x = "ID"', "float32", [[7], [3], [5], [9]]),
        ('t = { column = "price", fill = -1 }', "int64", [2, -1, 6, 10]),
        ('t = { column = "price", fill = 0.5 }', "float64", [2, 0.5, 6, 10]),
        ('t = { column = "price", encode = "standardize" }', "float32", [-Z, 0, 0, Z]),
        (
            't = { column = "price", encode = "standardize", fill = 6 }',
            "float32",
            [-(2**0.5), 0, 0, 2**0.5],
        ),
        (
            't = { column = "size", encode = "one-hot" }',
            "float32",
            [[0, 1], [1, 0], [0, 0], [1, 0]],
        ),
        ('t = { column = "size", encode = "Category", fill = "huge" }', "int64", [2, 0, 1, 0]),
        ('t = { column = "level", encode = "category" }', "int64", [2, 1, -1, 0]),
        (
            't = { column = "tags", encode = "multi_hot", separator = "|" }',
            "float32",
            [[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 0, 0], [1, 0, 0, 1]],
        ),
        (
            't = { column = "day", fill = 1970-01-02 }',
            "int64",
            [SECOND, SECOND + 2 * DAY + 30, DAY, SECOND + DAY],
        ),
        (
            't = { column = "us_day", date = "%m/%d/%Y", fill = 0 }',
            "int64",
            [SECOND, SECOND + 2 * DAY, 0, SECOND + DAY],
        ),
        (
            'x = { column = "us_day", date = "%m/%d/%Y", encode = "standardize" }',
            "float32",
            [[-Z], [Z], [0], [0]],
        ),
        (
            'x = [{ column = "vector", fill = 0 }, "id"]',
            "float32",
            [[1, 2, 7], [3, 0, 3], [0, 0, 5], [5, 6, 9]],
        ),
        ('t = { column = ["price", "id"], fill = 0 }', "int64", [[2, 7], [0, 3], [6, 5], [10, 9]]),
        ('x = { file = "half.npy", fill = 0 }', "float32", [[1, 4], [3, 4], [0, 4], [2, 4]]),
        (
            'x = { file = "half.npy", encode = "standardize" }',
            "float32",
            [[-Z, 0], [Z, 0], [0, 0], [0, 0]],
        ),
        ('x = { file = "codes.npy", float32 = false }', "int8", [[30], [4], [30], [4]]),
        (
            't = { file = "codes.npy", encode = "one-hot" }',
            "float32",
            [[0, 1], [1, 0], [0, 1], [1, 0]],
        ),
        ('t = { file = "more.csv", column = "n", fill = 8 }', "int64", [8, 3, 8, 1]),
        (
            'y = { file = "more.csv", column = "word", id = "item", fill = "" }',
            "int64",
            [-1, 1, -1, 0],
        ),
        ('t = { file = "more.csv:n", id = "item", fill = -1 }', "int64", [-1, 3, -1, 1]),
        ('t = { file = "more.csv:item", mask = true }', "bool", [False, True, False, True]),
    ],
)
def test_a_tensor_has_its_rows(farhop, line, dtype, rows):
    stored = cut(farhop, f"{HEAD}tensors.{line}")
    found = stored.rows("item", line.split()[0])
    assert stored.ids("item") == [7, 3, 5, 9]
    assert (found.dtype, found.shape) == (dtype, np.shape(rows))
    np.testing.assert_allclose(found.astype(float), rows, atol=1e-6, rtol=0)


def test_encodings_are_stored_and_told(farhop):
    schema = f"""{HEAD}tensors.x = [
        {{ column = "tags", encode = "multi-hot", separator = "|" }},
        {{ column = 3, encode = "standardize", fill = 6 }},
    ]
    tensors.time = {{ column = "us_day", date = "%m/%d/%Y", fill = "1/1/2000" }}"""
    stored = cut(farhop, schema)
    tags, price = stored.encodings("item", "x")
    words = ["a", "b", "c (d)", "x, y"]
    assert tags == {
        "column": "tags",
        "encode": "multi-hot",
        "width": 4,
        "separator": "|",
        "categories": words,
    }
    assert (price["column"], price["fill"], price["means"]) == ("price", "6", [6])
    assert price["deviations"] == pytest.approx([8**0.5])
    assert stored.encodings("item", "time")[0]["date"] == "%m/%d/%Y"
    said = farhop.run("partition", schema="s.toml", parts=1, out="again").stderr
    assert "item: 4 nodes with ids scattered from 3 to 9: column 'id' of items.csv" in said
    assert "x is float32 of shape (4, 5), from 'tags' (multi-hot, 4 categories)" in said
    assert "1 missing value of 'price' taken as '6'" in said


def edges(source="user", target="item", more=""):
    """The key `type` is on line 6."""
    kind = f'type = ["{source}", "buys", "{target}"]'
    return f'{HEAD}[nodes.user]\n[[edges]]\n{kind}\nfile = "buys.csv"\n{more}'


def test_a_row_without_an_edge_is_neither_checked_nor_fitted(farhop):
    write_files(
        farhop,
        buys="user,item,day,n\nann,7,2021-01-02,1\nbob,NULL,,99\ncy,4,,99\nann,3,2021-01-03,3\n",
    )
    tensors = 'tensors = { time = "day", n = { column = "n", encode = "standardize" } }\n'
    stored = cut(farhop, edges(more=tensors + "skip_unknown = true"))
    assert stored.edges("user__buys__item") == {0: ("ann", 7), 3: ("ann", 3)}
    assert stored.rows("user__buys__item", "n").tolist() == [-1, 1]
    write_files(farhop, buys="user,item\nann,7\nbob,\n")
    cut(farhop, edges(), warning="1 row of buys.csv has no source or no target")


def test_a_key_that_is_named_for_another_type_draws_a_warning(farhop):
    write_files(farhop, buys="user_id,item_id\n3,7\n5,9\n")
    swapped = edges(more='source = "item_id"\ntarget = "user_id"')
    cut(farhop, swapped, warning="line 8: column 'item_id' is read as ids of user")


def test_a_failed_export_and_a_row_of_totals_draw_warnings(farhop):
    write_files(farhop, buys="")
    cut(farhop, edges(more='source = "user"\ntarget = "item"'), warning="buys.csv is empty")
    write_files(farhop, items="id,price\n1,2\n2,3\n3,4\nTotal,9\n")
    cut(farhop, HEAD, warning="'Total' is read as a node")


def test_a_table_may_have_more_columns_than_the_usual_limit_of_open_files(farhop):
    values = np.random.default_rng(0).integers(9, size=(5, 1500))
    write_columns(
        farhop.folder / "items.csv", {"id": range(5)} | {f"c{i}": v for i, v in enumerate(values.T)}
    )
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, limits[1]))
    try:
        stored = cut(farhop, f"{HEAD}tensors.x = {[f'c{i}' for i in range(1500)]}")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert np.array_equal(stored.rows("item", "x"), values)


def test_integers_among_text_ids_draw_a_warning(farhop):
    write_files(farhop, likes="user,item\n1,7\n2,7\n3,7\n")
    more = '[[edges]]\ntype = ["user", "likes", "item"]\nfile = "likes.csv"'
    cut(farhop, edges(more=more), warning="column 'user' of likes.csv seems to hold only integers")


@pytest.mark.parametrize(
    ("schema", "saying"),
    [
        (
            HEAD + 'tensor.x = "price"',
            "s.toml, line 4: unknown key 'tensor'|Did you mean 'tensors'?",
        ),
        (HEAD + 'tensors.x = { colunm = "id" }', "line 4: unknown key 'colunm'|mean 'column'?"),
        (
            HEAD + 'tensors.x = [\n"id",\n"prize"]',
            "line 6: items.csv has no column 'prize'|'price'?",
        ),
        (HEAD + 'tensors.x = "size"', "s.toml, line 4: items.csv, line 2: 'small'|set encode"),
        (HEAD + 'tensors.t = "day"', "items.csv, line 4: the date in column 'day' is missing|fill"),
        (HEAD + 'tensors.t = "us_day"', "items.csv, line 2: '1/2/2021' is no ISO|Set date with"),
        (
            HEAD + 'tensors.t = { column = "price", fill = "a" }',
            "line 4: the fill 'a' is no number",
        ),
        (HEAD + 'tensors.t = { column = "tags", encode = "multi-hot" }', "line 2|Set separator"),
        (HEAD + 'tensors.t = { column = "size", encode = "onhot" }', "mean 'one-hot'?"),
        (HEAD + 'tensors.t = { file = "more.csv", column = "n" }', "no row for 2 nodes|fill"),
        (
            HEAD + 'tensors.t = { file = "more.csv", column = "n", id = "none" }',
            "2 rows, but item has 4",
        ),
        (
            HEAD + 'tensors.t = { file = "more.csv", column = 1, id = "n" }',
            "more.csv, line 2: '1' matches no",
        ),
        (HEAD + 'tensors.n_id = "id"', "line 4: 'n_id' cannot name a tensor"),
        (HEAD + "count = 5", "count is 5, but items.csv has 4 rows"),
        (HEAD + "first_id = 1", "first_id numbers rows without ids"),
        (HEAD + 'id = "size"', "s.toml, line 4|TOML"),
        (HEAD.replace('"id"', '"size"'), "items.csv, line 4: an id is missing"),
        (HEAD.replace("items", "item"), "line 1: there is no file item.csv|mean 'items.csv'?"),
        (HEAD.replace("items", "*.tsv"), "no file matches *.tsv.csv"),
        (HEAD.replace("item]", "a__b]"), "line 1: 'a__b' cannot name a type"),
        (
            '[nodes.a]\nfile = "buys.csv"\nheader = true',
            "column 'user' of buys.csv may hold the ids of a",
        ),
        ('[nodes.a]\nfile = "half.npy"', 'write tensors.x = { file = "half.npy" }'),
        ("[nodes.a]", "no type has a node"),
        ("", "has no node type"),
        (edges(target="items"), "line 6: there is no node type 'items'|mean 'item'?"),
        (edges(more='src = "user"'), "line 8: unknown key 'src'|mean 'source'?"),
        (edges(more="reverse = true"), "line 8: 'reverse' takes the name of a relation"),
        (edges("user", "user", 'reverse = "buys"'), "two edge types user__buys__user"),
        (
            edges(more='source = "item"\ntarget = "user"'),
            "buys.csv, line 2: 'ann' is no integer, but the ids of item",
        ),
        (
            edges(more='source = "word"\ntarget = "n"').replace("buys.csv", "more.csv"),
            "more.csv, line 2: '1' matches no node of item|skip_unknown",
        ),
        (edges().replace("[[edges]]", "[edges]"), "line 5: start each edge type with [[edges]]"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(farhop, schema, saying):
    refuses(farhop, schema, *saying.split("|"))


def test_options_that_do_not_go_with_a_schema_are_refused_by_name(farhop):
    for name, value in {
        "edges": "buys.csv",
        "undirected": True,
        "first_id": 0,
        "header": "no",
    }.items():
        refuses(
            farhop, HEAD, f"--{name.replace('_', '-')} does not go with --schema", **{name: value}
        )
    refuses(farhop, edges(), "give --node-type", balance="more.csv")
    refuses(farhop, edges(), "Pass --balance", node_type="item")
    farhop.refuses("partition", schema="s.toml", parts=1, out=".", overwrite=True, saying=["reads"])


def test_the_manuals_schema_works(farhop):
    page = (ROOT / "docs/schema.md").read_text()
    write_files(
        farhop,
        movies="movieId,genres,budget,released,studio\n1,a|b,5,1/2/2021,0\n4,b,7,1/3/2021,\n",
        ratings="userId,movieId,rating,timestamp\n1,4,3.5,100\n",
    )
    np.save(farhop.folder / "studios.npy", np.ones((2, 3)))
    stored = cut(farhop, re.findall("```toml\n(.*?)```", page, re.DOTALL)[0])
    assert stored.edges("movie__made_by__studio") == {0: (1, 0)}
