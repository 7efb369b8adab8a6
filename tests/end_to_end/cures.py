"""Each refusal or warning about a graph's files offers a cure, and following it gives the graph.

A case starts from the clean files below and spoils some. Its cure is an option, which the message
must name, or else an edit, which brings the clean files back. All lead to the same shards.
"""

import io
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from harness import Farhop
from stored_graph import cut, refusal, stored_edges, stored_rows

EDGES = [(1, 2), (2, 3), (3, 1), (1, 3), (3, 3)]
PAIRS = "1,2/2,3/3,1/1,3/3,3"
X = {1: [0.5, 4], 2: [1.5, 5], 3: [2.5, 7]}
ROWS = np.array(list(X.values()))
TEN = [(node, (node + 1) % 10) for node in range(10)]


def saved(save: Callable[..., object], *arrays: Any, **named: Any) -> bytes:
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def npy(array: Any) -> bytes:
    return saved(np.save, np.array(array))


def npz(**arrays: Any) -> bytes:
    return saved(np.savez, **arrays)


def lines(rows: Iterable[Any], pattern: str) -> str:
    return "/".join(pattern.format(*row) for row in rows)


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


def of_edges(saying: str, e: str | bytes, mended: str | bytes = PAIRS, **more: Any) -> Case:
    return Case(saying, e=e, mended={"e": mended}, **more)


def write(farhop: Farhop, files: Mapping[str, str | bytes | None]) -> None:
    for name, content in files.items():
        if isinstance(content, str):
            content = "/".join(part.replace("/", "\n") for part in content.split("//")).encode()
        if content is not None:
            (farhop.folder / name).write_bytes(content)


def command(words: str) -> str:
    return words if "--edges " in words else f"--edges e {words}"


def follow_cure(farhop: Farhop, case: Case) -> None:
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
