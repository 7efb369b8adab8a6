"""Contenders that show how time and memory grow with the graph and the hosts."""

import mmap
import subprocess
import time
from dataclasses import dataclass, replace
from pathlib import Path

from contenders import MIB, MPIRUN, Contender, Figures, proportional_set_bytes, tiny_shards
from workload import ROOT, Workload, run

WARMED_BYTES = 4 << 30


def warm_memory() -> None:
    """Touch and free some memory, so that the next run finds the same pages whatever came before.

    A virtual machine may hand idle pages back to its host, and they are then slow to touch. A small
    run would escape that by inheriting the pages of the large one before it, but not the reverse.
    """
    with mmap.mmap(-1, WARMED_BYTES, flags=mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_HUGEPAGE)
        memory[:: mmap.PAGESIZE] = bytes(WARMED_BYTES // mmap.PAGESIZE)


@dataclass(frozen=True)
class TenTimes:
    """Another contender, on a graph with ten times the nodes and edges."""

    contender: Contender
    label: str = "ten times"

    def measure(self, workload: Workload, scratch: Path) -> Figures:
        large = replace(workload, scale=10)
        large.make()
        return self.contender.measure(large, scratch)


@dataclass(frozen=True)
class LoadedHosts:
    """One idle `serve` rank on each host. Its proportional set size, less that on a tiny graph."""

    hosts: int

    @property
    def label(self) -> str:
        return f"farhop, hosts: {self.hosts}"

    def measure(self, workload: Workload, scratch: Path) -> Figures:
        graphs = workload.shards(4), tiny_shards(workload, scratch)
        loaded, empty = (self.fullest(workload, scratch / f"{g.name}.socket", g) for g in graphs)
        return {"mib": (loaded - empty) * self.hosts / MIB}

    def fullest(self, workload: Workload, socket: Path, graph: Path) -> int:
        serve = [workload.program, "serve", graph, "--cache", 0, "--socket", f"{socket}{{rank}}"]
        sizes: list[int] = []

        def watch(launcher: subprocess.Popen) -> None:
            while not all(Path(f"{socket}{rank}").exists() for rank in range(self.hosts)):
                if launcher.poll() is not None:
                    return
                time.sleep(0.05)
            ranks = run(["pgrep", "-f", f"^{workload.program} serve .*{socket}"]).split()
            sizes.extend(proportional_set_bytes(int(pid)) for pid in ranks)
            run(["kill", "-USR1", ranks[0]])

        names = ",".join(f"host{i}" for i in range(self.hosts))
        launcher = [ROOT / "tests/tools/testhosts", self.hosts, *MPIRUN, "--host", names]
        run([*launcher, *serve], watch=watch)
        return max(sizes)
