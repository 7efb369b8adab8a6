"""Make the demo: a graph with planted classes, and a GraphSAGE trained on it with PyG.

A node's features hint only weakly at its class, while most of its edges stay within the class.
So the model does well only if it is given the right neighbours.

Needs torch, torch_geometric and safetensors. Usage: python data/make_demo.py data/demo
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor
from torch_geometric.nn import GraphSAGE

NODES = 2000
LINKS = 8000
CLASSES = 4
FEATURES = 16
LINKS_WITHIN_CLASS = 0.75
FEATURE_SIGNAL = 0.25  # the spread of the class centres, against noise of 1
TEST_NODES = 1000


def plant_edges(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return 2 x E edges, each link in both directions, with uneven degrees."""
    popularity = rng.lognormal(0.0, 0.6, NODES)
    links = set()
    for node in rng.choice(NODES, LINKS, p=popularity / popularity.sum()):
        within = rng.random() < LINKS_WITHIN_CLASS
        weight = popularity * (labels == labels[node] if within else 1)
        weight[node] = 0
        other = rng.choice(NODES, p=weight / weight.sum())
        links |= {(node, other), (other, node)}
    return np.array(sorted(links)).T


def train(x: Tensor, edges: Tensor, y: Tensor, nodes: Tensor) -> GraphSAGE:
    model = GraphSAGE(FEATURES, 32, num_layers=2, out_channels=CLASSES, dropout=0.5)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-3)
    for _ in range(150):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(x, edges)[nodes], y[nodes]).backward()
        optimizer.step()
    return model.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    torch.set_num_threads(1)

    labels = rng.integers(CLASSES, size=NODES)
    edges = plant_edges(labels, rng)
    centres = FEATURE_SIGNAL * rng.standard_normal((CLASSES, FEATURES))
    features = (centres[labels] + rng.standard_normal((NODES, FEATURES))).astype(np.float32)
    test_nodes, train_nodes = np.split(rng.permutation(NODES), [TEST_NODES])

    x, edge_index = torch.from_numpy(features), torch.from_numpy(edges)
    model = train(x, edge_index, torch.from_numpy(labels), torch.from_numpy(train_nodes))
    logits = model(x, edge_index).detach().numpy()

    out.mkdir(parents=True, exist_ok=True)
    np.savetxt(out / "edges.csv", edges.T, fmt="%d", delimiter=",", header="src,dst", comments="")
    np.save(out / "features.npy", features)
    np.save(out / "labels.npy", labels)
    np.savetxt(out / "test.txt", np.sort(test_nodes), fmt="%d")
    save_file(model.state_dict(), out / "sage.safetensors")
    np.save(out / "sage.logits.npy", logits)
    accuracy = np.mean((logits.argmax(axis=1) == labels)[test_nodes])
    print(f"{NODES} nodes, {edges.shape[1]} edges, test accuracy {accuracy:.3f}")


if __name__ == "__main__":
    main()
