"""Typed shards hold what their schema's files do: on random graphs, public ones and format 2."""

import csv
import gzip
import shutil

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from harness import ROOT
from schemas import cut, public_folder, refuses, write_columns, write_files
from stored_types import StoredTypes

FORMAT_2 = ROOT / "tests/data/format-2"


def random_ids(rng, style):
    count = int(rng.choice([0, 1, 7, 60], p=[0.15, 0.1, 0.35, 0.4]))
    numbers = (rng.permutation(500)[:count] - (0 if style == "text" else 20)).tolist()
    if style == "array":
        return list(range(count))
    return [f'nœud "{n}", x' for n in numbers] if style == "text" else numbers


def save_edges(rng, folder, name, pairs, weights):
    """In one of several forms. Returns the schema's lines."""
    sources, targets = [a for a, _ in pairs], [b for _, b in pairs]
    if all(isinstance(end, int) for end in sources + targets) and rng.random() < 0.4:
        ends = np.array([sources, targets], np.int64).reshape(2, -1)
        np.savez(folder / f"{name}.npz", ends=ends, w=weights)
        files = f'file = "{name}.npz:ends"\ntensors.w = {{ file = "{name}.npz:w" }}'
        return [files, 'edges_in = "columns"']
    (folder / name).mkdir()
    middle = len(pairs) // 2
    for number, rows in (2, slice(middle)), (10, slice(middle, None)):
        columns = {"w": weights[rows], "b": targets[rows], "a": sources[rows]}
        write_columns(folder / f"{name}/part-{number}.csv", columns)
    files = [f'"{name}"', f'"{name}/part-*.csv"', [f"{name}/part-{n}.csv" for n in (2, 10)]]
    return [f"file = {files[rng.integers(3)]}", 'source = "a"\ntarget = "b"\ntensors.w = "w"']


@pytest.mark.parametrize("seed", range(25))
def test_random_graphs_come_back_from_their_shards(farhop, seed):
    rng, folder = np.random.default_rng(seed), farhop.folder
    styles = ["table", "text", "array", "open"]
    style = {f"n{9 - i}": styles[rng.integers(4)] for i in range(rng.integers(1, 5))}
    ids = {kind: random_ids(rng, style[kind]) for kind in style}
    style["last"], ids["last"] = "array", [0, 1, 2]
    x = {k: rng.integers(-9, 9, (len(ids[k]), 2)) / 4 for k in ids if style[k] != "open"}
    tables = {k: {"key": ids[k], "p": x[k][:, 0], "q": x[k][:, 1]} for k in x}

    def draw(kind, count):
        return [ids[kind][i] for i in rng.integers(max(len(ids[kind]), 1), size=count)]

    edges, weights, lines = {}, {}, []
    for number in range(seed % 6):
        source, target = (str(kind) for kind in rng.choice(list(ids), 2))
        name = f"{source}__r{number}__{target}"
        lines += ["[[edges]]", f'type = ["{source}", "r{number}", "{target}"]']
        if style[source] in ("table", "text") and rng.random() < 0.5:
            keys = draw(target, len(ids[source])) if ids[target] else [None] * len(ids[source])
            keys = [None if rng.random() < 0.3 else key for key in keys]
            tables[source][f"r{number}"] = [float(k) if isinstance(k, int) else k for k in keys]
            lines += [f'file = "{source}.csv"', f'target = "r{number}"', 'tensors.w = "p"']
            pairs, values = list(zip(ids[source], keys, strict=True)), x[source][:, 0]
        else:
            count = int(rng.choice([0, 2, 150])) if ids[source] and ids[target] else 0
            pairs = list(zip(draw(source, count), draw(target, count), strict=True))
            values = rng.random(count)
            lines += save_edges(rng, folder, f"r{number}", pairs, values)
        edges[name] = {row: pair for row, pair in enumerate(pairs) if pair[1] is not None}
        weights[name] = values[list(edges[name])]
        if rng.random() < 0.5:
            lines.append(f'reverse = "back{number}"')
            back = f"{target}__back{number}__{source}"
            edges[back] = {row: pair[::-1] for row, pair in edges[name].items()}
            weights[back] = weights[name]
    for kind in ids:
        lines.append(f"[nodes.{kind}]")
        if style[kind] == "array":
            np.save(folder / f"{kind}.npy", x[kind])
            lines.append(f'tensors.x = {{ file = "{kind}.npy" }}')
        elif style[kind] == "open":
            ends = [(name.split("__")[::2], pairs.values()) for name, pairs in edges.items()]
            named = {
                p[i] for kinds, pairs in ends for p in pairs for i in (0, 1) if kinds[i] == kind
            }
            ids[kind] = sorted(named)
        else:
            write_columns(folder / f"{kind}.csv", tables[kind])
            lines += [f'file = "{kind}.csv"', 'id = "key"', 'tensors.x = ["p", "q"]']

    method = ["auto", "multilevel", "random"][seed % 3]
    options = {"parts": rng.integers(1, 6), "method": method, "out_edges": seed % 2 == 0}
    stored = cut(farhop, "\n".join(lines), **options)
    farhop.run("info", "graph", verify=True)
    assert [list(stored.node_types), list(stored.edge_types)] == [list(ids), list(edges)]
    assert {kind: stored.ids(kind) for kind in ids} == ids
    for kind, rows in x.items():
        assert stored.rows(kind, "x").dtype == np.float32
        assert np.array_equal(stored.rows(kind, "x"), rows)
    for name, pairs in edges.items():
        assert stored.edges(name) == pairs
        assert np.array_equal(stored.rows(name, "w"), weights[name])
        if options["out_edges"]:
            assert stored.edges(name, "out") == pairs
            positions = stored.array(f"edges/{name}/out/positions")
            entries = [stored.array(f"edges/{name}/{way}/entries")[:, 1] for way in ("in", "out")]
            assert np.array_equal(entries[0][positions], entries[1])
    assert stored.cut_edges() == stored.manifest["cut_edges"]


def test_edges_come_in_every_format(farhop):
    dense = np.array([[0, 2, 0, 0], [0, 0, 0, 3], [4, 0, 0, 5]])
    ends, folder = np.argwhere(dense), farhop.folder
    np.save(folder / "e.npy", ends)
    with h5py.File(folder / "e.h5", "w") as file:
        file["graph/ends"], file["other"] = ends.T, [1]
    scipy.sparse.save_npz(folder / "sparse.npz", scipy.sparse.csr_matrix(dense))
    scipy.io.mmwrite(folder / "e.mtx", scipy.sparse.coo_matrix(dense))
    (folder / "e.csv.gz").write_bytes(gzip.compress(b"0 1\n1 3\n2 0\n2 3\n"))
    (folder / "e.adjlist").write_text("0 1\n1 3\n2 0 3\n")
    write_files(farhop, named="itemId;userId\n1;0\n3;1\n0;2\n3;2\n")
    for name in [
        "e.npy",
        "e.h5:/graph/ends",
        "sparse.npz",
        "e.mtx",
        "e.csv.gz",
        "e.adjlist",
        "named.csv",
    ]:
        stored = cut(
            farhop,
            f"""nodes = {{ user.count = 3, item.count = 4 }}
            edges = [{{ type = ["user", "buys", "item"], file = "{name}" }}]""",
        )
        assert stored.edges("user__buys__item") == dict(enumerate(map(tuple, ends.tolist())))
        if name in ("sparse.npz", "e.mtx"):
            assert stored.rows("user__buys__item", "weight").tolist() == [2, 3, 4, 5]


def test_long_tables_keep_their_ids_past_skipped_rows(farhop):
    rows = np.arange(300_000)
    keys = np.where((rows % 50_001 == 7) | (rows >= 262_000), "", (rows * 7 % 1000).astype(str))
    write_columns(farhop.folder / "a.csv", {"id": rows, "b": keys})
    schema = """nodes = { a.file = "a.csv", b = {} }
        [[edges]]
        type = ["a", "has", "b"]
        file = "a.csv"
        source = "id"
        target = "b"
        reverse = "of"
    """
    stored = cut(farhop, schema, method="random")
    expected = {row: (int(key), row) for row, key in enumerate(keys) if key}
    assert stored.edges("b__of__a") == expected
    spilled = cut(farhop, schema, method="random", memory="180M", out="spilled")
    assert spilled.manifest["set_id"] == stored.manifest["set_id"]
    refuses(farhop, schema, "--memory", "300,000 nodes", memory="150M")


def test_attach_gives_a_type_and_its_reverse_the_tensor(farhop):
    shutil.copytree(FORMAT_2 / "graph", farhop.folder / "graph")
    write_files(farhop, ages="id,age\n70,1\n5,2\n31,3\n12,4\n", five="1\n2\n3\n4\n5\n")
    np.save(farhop.folder / "eight.npy", np.arange(8) * 10)
    farhop.run("attach", "graph", node_type="user", node_data="time=ages.csv")
    farhop.run("attach", "graph", edge_type="rev_buys", edge_data="n=eight.npy")
    farhop.run("attach", "graph", edge_type="shop__sells__item", edge_data="n=five.csv")
    farhop.run("attach", "graph", node_type="item", labels="five.csv", overwrite=True)
    farhop.run("info", "graph", verify=True)
    stored = StoredTypes(farhop.folder / "graph")
    assert stored.rows("user", "time").tolist() == [2, 4, 3, 1]
    for name in "user__buys__item", "item__rev_buys__user":
        assert stored.rows(name, "n").tolist() == list(range(0, 80, 10))
    assert stored.rows("shop__sells__item", "n").tolist() == [1, 3, 4]
    assert stored.rows("item", "y").tolist() == [1, 2, 3, 4, 5]
    assert "encodings" not in farhop.info("graph")["node_types"]["item"]["tensors"]["y"]
    for options, phrase in [
        ({"labels": "five.csv"}, "give --node-type"),
        ({"labels": "five.csv", "node_type": "item"}, "y of item already"),
        ({"labels": "five.csv", "edge_type": "buys"}, "--edge-type is for --edge-data"),
        ({"edge_data": "m=five.csv", "edge_type": "buys"}, "user__buys__item had 8"),
        ({"edge_data": "m=five.csv", "edge_type": "owns"}, "no edge type 'owns'"),
    ]:
        farhop.refuses("attach", "graph", saying=[phrase], **options)


def test_format_2_opens_for_ever(farhop):
    """Never make tests/data/format-2 again."""
    said = farhop.run("info", FORMAT_2 / "graph", verify=True).stdout
    assert "x: float32 [5, 4], from 'colours' (multi-hot, 3 categories), 'price' (stand" in said
    assert "edge type item__rev_buys__user: 8 edges, the reverse of buys" in said
    info = farhop.info(FORMAT_2 / "graph")
    assert (info["format_version"], info["nodes"], info["edges"]) == (2, 12, 19)
    counts = {name: kind["nodes"] for name, kind in info["node_types"].items()}
    assert list(counts.items()) == [("user", 4), ("item", 5), ("shop", 3), ("ghost", 0)]
    assert info["node_types"]["item"]["tensors"]["y"]["class_names"] == ["garden", "kitchen"]
    assert info["edge_types"]["user__buys__item"]["tensors"].keys() == {"time", "weight"}
    stored = StoredTypes(FORMAT_2 / "graph")
    assert stored.edges("shop__sells__item") == {0: (2, "kettle"), 2: (0, "teapot"), 3: (2, "rake")}
    assert stored.edge_types["shop__sells__item"]["skipped_rows"] == 2


def test_an_untyped_graph_shows_as_the_type_default(farhop, shards, awkward):
    info = farhop.info(shards(awkward))
    nodes, edges = info["node_types"]["default"], info["edge_types"]["default"]
    assert (nodes["nodes"], edges["edges"], info["typed"]) == (info["nodes"], info["edges"], False)
    assert nodes["tensors"] | edges["tensors"] == info["tensors"]


def cut_public(farhop, name):
    for path in public_folder(name).glob("*.csv"):
        (farhop.folder / path.name).symlink_to(path)
    return cut(farhop, (ROOT / f"examples/schemas/{name}.toml").read_text(), parts=4)


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_edge_order_moves_the_types_with_their_edges_and_tensors(farhop):
    write_files(farhop, p="a,b,w\n1,7,0.5\n2,8,1.5\n", q="a,b\n8,7\n")
    schema = """
        nodes = { u = {}, v = {} }
        [[edges]]
        type = ["u", "p", "v"]
        file = "p.csv"
        source = "a"
        target = "b"
        reverse = "back"
        tensors.w = "w"
        [[edges]]
        type = ["v", "q", "v"]
        file = "q.csv"
        """
    stored = cut(farhop, 'edge_order = ["back", "v__q__v", "p"]' + schema)
    assert list(stored.edge_types) == ["v__back__u", "v__q__v", "u__p__v"]
    assert stored.edge_types["v__back__u"]["reverse"] == "u__p__v"
    assert stored.edges("v__back__u") == {0: (7, 1), 1: (8, 2)}
    assert stored.edges("v__q__v") == {0: (8, 7)}
    assert stored.rows("v__back__u", "w").tolist() == [0.5, 1.5]
    refuses(farhop, 'edge_order = ["p", "q"]' + schema, "line 1", "lacks v__back__u")
    refuses(farhop, 'edge_order = ["p", "back", "p", "q"]' + schema, "repeats u__p__v")
    refuses(farhop, 'edge_order = ["p", "r"]' + schema, "line 1", "no edge type 'r'")


def test_movielens(farhop):
    stored = cut_public(farhop, "movielens")
    assert [len(stored.ids(kind)) for kind in ("user", "movie")] == [610, 9742]
    for relation, name, count in ("rates", "ratings", 100_836), ("tags", "tags", 3683):
        rows = rows_of(farhop.folder / f"{name}.csv")
        pairs = [(int(row["movieId"]), int(row["userId"])) for row in rows]
        assert len(pairs) == count
        assert stored.edges(f"movie__rev_{relation}__user") == dict(enumerate(pairs))
        times = [int(row["timestamp"]) for row in rows]
        assert stored.rows(f"user__{relation}__movie", "time").tolist() == times
    genres = [row["genres"].split("|") for row in rows_of(farhop.folder / "movies.csv")]
    words = sorted({word for listed in genres for word in listed})
    assert len(words) == 20 and stored.encodings("movie", "x")[0]["categories"] == words
    assert stored.rows("movie", "x").tolist() == [[w in own for w in words] for own in genres]
    for kind in stored.node_types.values():
        assert max(kind["nodes"]) <= 1.06 * np.mean(kind["nodes"])


def test_chinook(farhop):
    stored = cut_public(farhop, "chinook")
    counts = [275, 347, 25, 5, 3503, 18, 8, 59, 412, 2240]
    assert [sum(kind["nodes"]) for kind in stored.node_types.values()] == counts
    counts = [347, 3503, 3503, 3503, 8715, 7, 59, 412, 2240, 2240]
    assert [sum(kind["edges"]) for kind in stored.edge_types.values()][::2] == counts
    rows = enumerate(rows_of(farhop.folder / "Employee.csv"))
    bosses = {i: (int(r["EmployeeId"]), float(r["ReportsTo"])) for i, r in rows if r["ReportsTo"]}
    assert stored.edges("employee__reports_to__employee") == bosses
    assert stored.rows("invoice", "time")[0] == np.datetime64("2021-01-01", "s").astype(int)
