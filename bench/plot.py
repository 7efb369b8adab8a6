"""Draw the speed-ups that `./run bench --json` saved, for docs/performance.md."""

import argparse
import json
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

LABELS = {
    "sampling": "Sampling",
    "features": "Sampling with features",
    "hosts": "Two hosts over TCP",
    "hosts-cached": "Two hosts, with a cache",
    "python": "Python loader",
    "python-pyg": "Python loader",
    "python-hosts": "Python loader, two hosts",
    "training": "Training with sparse=True",
    "sampled-inference": "Sampled inference",
    "exact-inference": "Exact inference",
    "exact-bf16": "Exact inference, bf16",
    "weighted": "Weighted sampling",
    "temporal": "Temporal sampling",
    "links": "Link sampling",
    "walks": "Walks",
    "typed-sampling": "Typed sampling",
    "typed-inference": "Typed inference, sampled",
    "partition": "Partitioning",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path, nargs="+", help="later files take precedence")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    rows: dict[str, Any] = {}
    for path in args.figures:
        rows |= json.loads(path.read_text())["rows"]

    figure, axes = plt.subplots(figsize=(7.5, 4.6), layout="constrained")
    for name, label in LABELS.items():
        for ratio in rows.get(name, {}).get("ratios", [])[:1]:
            title = f"{label} ({ratio['peer']})"
            axes.barh(title, ratio["of_medians"], color="#7aa6d1")
            axes.plot([ratio["lowest"], ratio["highest"]], [title, title], "k|-", linewidth=1)
    axes.axvline(1, color="gray", linestyle=":")
    axes.invert_yaxis()
    axes.set_xlabel("Times as fast as the peer: ratio of medians, and range of the rounds")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(args.out, dpi=110)


if __name__ == "__main__":
    main()
