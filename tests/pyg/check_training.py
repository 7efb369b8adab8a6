"""Trains on Cora with PyG's loader and with farhop's, alone and under DDP on two hosts."""

import os
import statistics
import sys
from pathlib import Path

import torch
from check_helpers import in_new_folder, load_cora
from jobs import ROOT, TWO_HOSTS, figures, run

import farhop

SCRIPT = Path(__file__).with_name("cora_script.py")
CHANGES = {
    "from torch_geometric.loader import NeighborLoader": "from farhop import NeighborLoader, open",
    'torch.load("cora.pt", weights_only=False)': 'open("graph")',
    "data.train_mask, data.test_mask": '"train_mask", "test_mask"',
}


def mean_accuracy(name: str, *command: object) -> float:
    values = [100 * value for value in figures("test accuracy", run(*command).stdout)]
    assert len(values) == 5
    print(f"{name}: {statistics.mean(values):.1f}% ({min(values):.1f} to {max(values):.1f})")
    return statistics.mean(values)


def check_training(folder: Path) -> None:
    cora = load_cora(folder)
    torch.save(cora, "cora.pt")
    run(*farhop.export_graph(cora, "cora", masks=True))
    script = SCRIPT.read_text()
    for old, new in CHANGES.items():
        assert script.count(old) == 1
        script = script.replace(old, new)
    Path("changed.py").write_text(script)
    example = [ROOT / "examples/train.py", "graph", "--classes", 7, "--runs", 5]
    example += ["--train", "cora/train.txt", "--test", "cora/test.txt"]

    theirs = mean_accuracy("PyG", sys.executable, SCRIPT)
    assert abs(mean_accuracy("three lines changed", sys.executable, "changed.py") - theirs) <= 2
    assert abs(mean_accuracy("two hosts", *TWO_HOSTS, sys.executable, *example) - theirs) <= 2


if __name__ == "__main__":
    in_new_folder(check_training, Path(os.environ["FARHOP_TEST_DATA"], "cora").resolve())
