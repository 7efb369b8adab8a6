"""Add to a workload what the other kinds of sampling need: uniform weights and times, and links."""

import sys
from pathlib import Path

import numpy as np

TIMES = 1_000_000


def main() -> None:
    folder, rng = Path(sys.argv[1]), np.random.default_rng(0)
    edges, seeds = np.load(folder / "edge_index.npy"), len(np.load(folder / "seeds.npy"))
    np.save(folder / "weights.npy", rng.random(edges.shape[1], np.float32))
    np.save(folder / "times.npy", rng.integers(TIMES, size=edges.shape[1]))
    np.save(folder / "seed_times.npy", rng.integers(TIMES, size=seeds))
    np.save(folder / "links.npy", edges[:, rng.choice(edges.shape[1], seeds, replace=False)])


if __name__ == "__main__":
    main()
