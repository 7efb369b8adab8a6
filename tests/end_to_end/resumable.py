"""A job of each kind that can be resumed, on the demo graph."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from graphs import DEMO
from harness import read_batches
from interruptions import wait_for_file
from reference import assert_close, assert_same_batches, random_model, save_model


@dataclass(frozen=True)
class Job:
    """One that saves after every step, and has enough steps left to be hit after its first."""

    command: str
    out: str
    options: dict
    first_saved: str = "segments/*.h5"

    def start(self, farhop, graph, **options):
        options = {"checkpoint_every": 0, "threads": 1, "report": "first.json"} | options
        return farhop.start(self.command, graph, out=self.out, **self.options, **options)

    def wait_for_work(self, farhop, process):
        wait_for_file(process, farhop.folder, f"{self.out}.partial/saved/{self.first_saved}")

    def run(self, farhop, graph, **options):
        return farhop.run(self.command, graph, **({"out": self.out} | self.options | options))

    def assert_unbroken_result(self, farhop, graph):
        whole = "whole-" + self.out
        self.run(farhop, graph, out=whole)
        ours, theirs = farhop.folder / self.out, farhop.folder / whole
        if self.command == "sample":
            assert_same_batches(read_batches(ours), read_batches(theirs))
        else:
            assert_close(np.load(ours), np.load(theirs), within=1e-5)
        assert not Path(f"{ours}.partial").exists()


SMALL_BATCHES = {"fanout": [5, 5], "batch_size": 8}
SAMPLE = Job("sample", "batches", SMALL_BATCHES | {"epochs": 2, "shuffle": True})
SAMPLED = Job("infer", "y.npy", SMALL_BATCHES | {"model": DEMO / "sage.safetensors"})
EXACT = Job("infer", "y.npy", {"model": "deep.safetensors"}, "passes/pass-*")
WALK = Job("walk", "y.npy", {"length": 20, "q": 2, "batch_size": 8})
JOBS = {"sample": SAMPLE, "sampled": SAMPLED, "exact": EXACT, "walk": WALK}


def save_deep_model(farhop, graph):
    widths = [graph.node_data["x"].shape[1], *[256] * 16, 4]
    save_model(farhop.folder / EXACT.options["model"], random_model("sage", widths))
