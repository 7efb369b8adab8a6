"""Contenders that show how time and memory grow with the graph and the hosts."""

import subprocess
import time
from dataclasses import dataclass, replace
from pathlib import Path

from contenders import MIB, MPIRUN, Contender, Figures, proportional_set_bytes, tiny_shards
from workload import ROOT, Workload, run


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
