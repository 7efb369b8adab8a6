"""A training epoch as PyG's tutorials write it, over any side's loader."""

import time
from collections.abc import Iterable
from typing import Any

import torch
from torch_geometric.nn import GraphSAGE

from common import Args, Result

CLASSES = 47


def train(args: Args, loader: Iterable[Any], edges: str) -> Result:
    """Times all steps but the first, which warms up. `edges` names what the model is given."""
    torch.set_grad_enabled(True)
    model = GraphSAGE(100, 256, num_layers=3, out_channels=CLASSES)
    optimizer = torch.optim.Adam(model.parameters())
    load_seconds = time.perf_counter() - args.started
    steps = []
    last_end = time.perf_counter()
    for batch in loader:
        arrived = time.perf_counter()
        optimizer.zero_grad()
        scores = model(batch.x, batch[edges])[: batch.batch_size]
        loss = torch.nn.functional.cross_entropy(scores, batch.n_id[: batch.batch_size] % CLASSES)
        forward_end = time.perf_counter()
        loss.backward()
        optimizer.step()
        end = time.perf_counter()
        times = [arrived - last_end, forward_end - arrived, end - forward_end]
        steps.append([batch.batch_size, batch.num_edges, *times])
        last_end = end
    seeds, sampled, waiting, forward, backward = map(sum, zip(*steps[1:], strict=True))
    return {
        "load_seconds": load_seconds,
        "work_seconds": waiting + forward + backward,
        "waiting_seconds": waiting,
        "forward_seconds": forward,
        "backward_seconds": backward,
        "seeds": seeds,
        "sampled_edges": sampled,
    }
