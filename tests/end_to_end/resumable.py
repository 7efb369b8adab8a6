"""A job of each kind that can be resumed, on the demo graph."""

import signal
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from graphs import DEMO
from harness import TIME_LIMIT, read_batches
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

    def stop(self, farhop, graph, **options):
        """Runs it until it has saved some work, and returns the folder of that."""
        with self.start(farhop, graph, **options) as process:
            self.wait_for_work(farhop, process)
            process.send_signal(signal.SIGTERM)
            assert process.wait(TIME_LIMIT) == 75
        return farhop.folder / f"{self.out}.partial/saved"

    def run(self, farhop, graph, **options):
        return farhop.run(self.command, graph, **({"out": self.out} | self.options | options))

    def read(self, path):
        return read_batches(path) if self.command == "sample" else np.load(path)

    def assert_same(self, ours, theirs):
        if self.command == "sample":
            assert_same_batches(ours, theirs)
        else:
            assert_close(ours, theirs, within=1e-5)

    def assert_unbroken_result(self, farhop, graph):
        ours, whole = farhop.folder / self.out, "whole-" + self.out
        self.run(farhop, graph, out=whole)
        self.assert_same(self.read(ours), self.read(farhop.folder / whole))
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
