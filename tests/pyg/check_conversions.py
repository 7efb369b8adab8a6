"""Runs the Python that farhop's refusal of a foreign format offers, and compares the graph.

tests/end_to_end/test_input_conversions.py has the conversions that need no large package.
"""

import json
import re
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import chdir
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import h5py
import networkx
import numpy as np
import pandas
import safetensors.numpy
import safetensors.torch
import torch

AWKWARD = Path(__file__).resolve().parents[1] / "data/awkward"
PACKAGES = {
    "networkx": networkx,
    "np": np,
    "pandas": pandas,
    "safetensors": safetensors,
    "torch": torch,
}
EDGES = [(1, 2, 0.5), (2, 3, 1.5), (3, 1, 2.5), (3, 4, 3.5)]
FRAME = pandas.DataFrame(EDGES, columns=["src", "dst", "weight"])
PAIRS = [(u, v) for u, v, _ in EDGES]
PARTITION = "partition --parts 1 --out graph --overwrite"


def write_xls(file: str) -> None:
    """pandas reads this format, but no longer writes it."""
    import xlwt

    book = xlwt.Workbook()
    sheet = book.add_sheet("edges")
    for row, values in enumerate([FRAME.columns, *EDGES]):
        for column, value in enumerate(values):
            sheet.write(row, column, value)
    book.save(file)


TABLE_WRITERS: dict[str, Callable[[str], object]] = {
    "e.feather": FRAME.to_feather,
    "e.orc": FRAME.to_orc,
    "e.xlsx": lambda file: FRAME.to_excel(file, index=False),
    "e.ods": lambda file: FRAME.to_excel(file, index=False),
    "e.xls": write_xls,
    "e.xml": lambda file: FRAME.to_xml(file, index=False),
}
RARE_PACKAGES = {"e.ods": ["odf"], "e.xls": ["xlwt", "xlrd"]}
GRAPH_WRITERS = {
    "e.graphml": networkx.write_graphml,
    "e.gexf": networkx.write_gexf,
    "e.gml": networkx.write_gml,
    "e.net": networkx.write_pajek,
    "e.dot": networkx.nx_pydot.write_dot,
}


def run(command: str, status: int = 0) -> str:
    words = ["timeout", "120", "farhop", *command.split(), "--quiet"]
    result = subprocess.run(words, capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    assert status or not result.stderr, result.stderr
    return result.stderr


def advice(words: str, pattern: str) -> tuple[str, ...]:
    """The groups of the pattern in the refusal of these inputs."""
    said = run(f"{PARTITION} {words}", status=2)
    found = re.search(pattern, said)
    assert found, said
    return found.groups()


def evaluate(code: str, **names: object) -> Any:
    return eval(code, PACKAGES | names)


def edges_of(words: str) -> list[tuple[Any, ...]]:
    """Partitions, and gives the ends of each edge, with its weight if it has one."""
    run(f"{PARTITION} {words}")
    run("sample graph --fanout all --out batches --overwrite")
    with h5py.File(next(Path("batches").glob("*.h5"))) as file:
        batch = file["batch-0"]
        columns = batch["n_id"][()][batch["edge_index"][()]].tolist()
        if "weight" in batch:
            columns.append(batch["weight"][()].tolist())
    return sorted(zip(*columns, strict=True))


def check_tables() -> None:
    for file, write in TABLE_WRITERS.items():
        if missing := [name for name in RARE_PACKAGES.get(file, []) if not find_spec(name)]:
            print(f"{file}: skipped, for want of {' and '.join(missing)}")
            continue
        write(file)
        [code] = advice(f"--edges {file}", r"Convert it with (.*\))\.")
        evaluate(code, FILE=file)
        assert edges_of("--edges table.csv --edge-data weight=table.csv:weight") == EDGES, file


def check_ids_in_an_index() -> None:
    FRAME.to_csv("e.csv", index=False)
    nodes = pandas.DataFrame(
        {"a": [3.5, 1.5, 4.5, 2.5]}, pandas.Index([3, 1, 4, 2], name="paper_id")
    )
    nodes.to_feather("x.feather")
    pattern = r"Convert it with (.*\))\.\nIf .* index, leave out (\S+)\."
    code, keyword = advice("--edges e.csv --features x.feather", pattern)
    evaluate(code.replace(keyword, ""), FILE="x.feather")
    run(f"{PARTITION} --edges e.csv --features table.csv")
    run("pull graph --tensor x --out x.npy --overwrite")
    assert np.load("x.npy").tolist() == [[1.5], [2.5], [3.5], [4.5]]


def check_graphs() -> None:
    reverses = [(v, u, weight) for u, v, weight in EDGES]
    for file, write in GRAPH_WRITERS.items():
        for graph in networkx.DiGraph(), networkx.Graph():
            graph.add_weighted_edges_from(EDGES)
            write(graph, file)
            pattern = r"Convert it with (.*\))\.\nIf the graph is undirected, .* (--\S+)\."
            code, option = advice(f"--edges {file}", pattern)
            evaluate(code, FILE=file)
            words = "--edges edges.csv --edge-data weight=edges.csv:weight"
            found = edges_of(words if graph.is_directed() else f"{words} {option}")
            if file == "e.gml":  # NetworkX writes ids from 0, and keeps the names as labels
                found = [(u + 1, v + 1, weight) for u, v, weight in found]
            assert found == sorted(EDGES if graph.is_directed() else EDGES + reverses), file


def check_json() -> None:
    for rows in PAIRS, [{"source": u, "target": v} for u, v in PAIRS]:
        Path("e.json").write_text(json.dumps(rows))
        [method] = advice("--edges e.json", r"save the rows with pandas' (\w+)")
        getattr(pandas.DataFrame(json.loads(Path("e.json").read_text())), method)("e.csv")
        assert edges_of("--edges e.csv") == PAIRS


def check_tensors() -> None:
    torch.save(torch.tensor(PAIRS).T, "e.pt")
    [code] = advice("--edges e.pt", r"Save the tensor with (.*)\.")
    evaluate(code, path="torch.npy", tensor=torch.load("e.pt"))
    assert edges_of("--edges torch.npy") == PAIRS

    safetensors.numpy.save_file({"edges": np.array(PAIRS)}, "e.safetensors")
    value, save = advice("--edges e.safetensors", r"Save (\S+) with (\S+)\.")
    evaluate(save)("safe.npy", evaluate(value, FILE="e.safetensors", NAME="edges"))
    assert edges_of("--edges safe.npy") == PAIRS


def check_pickled_model() -> None:
    Path("data").symlink_to(AWKWARD)
    run(f"{PARTITION} --edges data/edges.csv --features data/features.npy")
    torch.save(safetensors.torch.load_file("data/models/sage.safetensors"), "model.pt")
    said = run("infer graph --model model.pt --out scores.npy", status=2)
    evaluate(said.partition("Convert it in Python: ")[2])
    run("infer graph --model model.safetensors --out scores.npy")
    expected = np.load("data/models/sage.logits.npy")
    np.testing.assert_allclose(np.load("scores.npy"), expected, atol=1e-4)


def main() -> None:
    for check in (
        check_tables,
        check_ids_in_an_index,
        check_graphs,
        check_json,
        check_tensors,
        check_pickled_model,
    ):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            check()
        print(f"{check.__name__}: the advice gives the right result")


if __name__ == "__main__":
    main()
