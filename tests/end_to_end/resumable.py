"""A job of each kind that can be resumed, on the demo graph."""

import contextlib
import signal
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from graphs import DEMO
from harness import read_batches
from interruptions import gated
from reference import assert_close, assert_same_batches, random_model, save_model

STOPPED = 75  # the exit status


@dataclass(frozen=True)
class Job:
    """One that saves after every step, and has enough steps left to be hit after its first."""

    command: str
    out: str
    options: dict
    first_saved: str = "segments/*.h5"
    _unbroken: dict = field(default_factory=dict, init=False)  # results, by graph

    def start(self, farhop, graph, **options):
        return farhop.start(self.command, graph, **self._first_run(options))

    @contextlib.contextmanager
    def held(self, farhop, graph, saves=1, **options):
        """Runs it until it has saved so many steps, and gives the gate that holds it there."""
        step = f"published *.partial/saved/{self.first_saved}"
        with gated(farhop, step, self.command, graph, **self._first_run(options)) as gate:
            gate.wait(saves)
            yield gate

    def stop(self, farhop, graph, **options):
        """Stops it once it has saved some work, and returns the folder of that."""
        with self.held(farhop, graph, **options) as gate:
            gate.process.send_signal(signal.SIGTERM)
            assert gate.await_stop() == STOPPED
        return farhop.folder / f"{self.out}.partial/saved"

    def _first_run(self, options):
        saving = {"out": self.out, "checkpoint_every": 0, "threads": 1, "report": "first.json"}
        return saving | self.options | options

    def run(self, farhop, graph, **options):
        return farhop.run(self.command, graph, **({"out": self.out} | self.options | options))

    def read(self, path):
        return read_batches(path) if self.command == "sample" else np.load(path)

    def assert_same(self, ours, theirs):
        if self.command == "sample":
            assert_same_batches(ours, theirs)
        else:
            assert_close(ours, theirs, within=1e-5)

    def unbroken_result(self, farhop, graph):
        """What it gives if nothing interrupts it. That is computed once a session."""
        if graph not in self._unbroken:
            whole = farhop.folder / f"whole-{self.out}"
            self.run(farhop, graph, out=whole, overwrite=True)
            self._unbroken[graph] = self.read(whole)
        return self._unbroken[graph]

    def assert_unbroken_result(self, farhop, graph):
        ours = farhop.folder / self.out
        self.assert_same(self.read(ours), self.unbroken_result(farhop, graph))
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
