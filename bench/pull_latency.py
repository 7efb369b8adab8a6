"""The two sides of the pull-latency row: an idle owner on another host, and one that computes."""

import json
import math
import os
from dataclasses import dataclass
from pathlib import Path

from contenders import MPIRUN, Figures
from workload import ROOT, Workload, run


@dataclass(frozen=True)
class Owner:
    """The doctor's medians for a 400-byte row, which it reads as a pull does. One core a host."""

    state: str  # idle or busy

    @property
    def label(self) -> str:
        return f"{self.state} owner"

    def measure(self, workload: Workload, scratch: Path) -> Figures:
        launcher = [ROOT / "tests/tools/testhosts", 2, *MPIRUN, "--host", "host0,host1"]
        # Left to roam, the reader may poll on the core that the owner wakes on, as no real host's
        # would. The doctor objects to the binding, so its status is dropped.
        cores = " ".join(map(str, sorted(os.sched_getaffinity(0))))
        pinned = [
            "bash",
            "-c",
            f'c=({cores}); taskset -c "${{c[${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}}]}}" "$@"; :',
            "-",
        ]
        doctor = [workload.program, "doctor", "--threads", 1, "--json"]
        found = json.loads(run([*launcher, *pinned, *doctor]))
        speed = found["links"][0][self.state]
        return {
            "p50_ms": 1e3 * speed["seconds"],
            "paused_p50_ms": 1e3 * speed["seconds_after_pause"],
            "writable_p50_ms": 1e3 * speed.get("writable_seconds", math.nan),  # 0.1.0 lacks it
            "idle_cpu_pct": 100 * max(host["idle_cpu"] for host in found["hosts"]),
        }
