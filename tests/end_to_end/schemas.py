"""Partitions by a schema that a test gives as text."""

import csv
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness import Farhop, unavailable
from stored_types import StoredTypes


def write_files(farhop: Farhop, **texts: str) -> None:
    """Saves each as NAME.csv."""
    for name, text in texts.items():
        (farhop.folder / f"{name}.csv").write_text(text)


def write_columns(path: Path, columns: Mapping[str, Sequence[Any]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])


def cut(farhop: Farhop, schema: str, warning: str = "", **options: Any) -> StoredTypes:
    """Runs under --quiet, which must print nothing, or else a warning with this text."""
    (farhop.folder / "s.toml").write_text(schema)
    options = {"parts": 2, "out": "graph", "overwrite": True, "quiet": True} | options
    said = farhop.run("partition", schema="s.toml", **options).stderr
    assert ("warning: " in said and warning in said) if warning else said == ""
    return StoredTypes(farhop.folder / options["out"])


def refuses(farhop: Farhop, schema: str, *saying: str, **options: Any) -> None:
    (farhop.folder / "s.toml").write_text(schema)
    farhop.refuses("partition", schema="s.toml", parts=2, out="new", saying=saying, **options)


def public_folder(name: str) -> Path:
    data = os.environ.get("FARHOP_TEST_DATA")
    if not data or not Path(data, name).is_dir():
        unavailable(f"FARHOP_TEST_DATA doesn't name a folder that has {name}/")
    return Path(data, name).resolve()
