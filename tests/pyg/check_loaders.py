"""What the loaders do with PyTorch and PyG. tests/end_to_end has all that needs only NumPy."""

import contextlib
import os
import sys
import tempfile
from pathlib import Path

import pytest
import torch
import torch_geometric.loader as pyg
from jobs import run
from torch_geometric.data import Data
from torch_geometric.nn import GAT, GCN, GIN, GraphSAGE
from torch_geometric.sampler import NegativeSampling

import farhop

NODES = 300
TRIPLETS = "src_index", "dst_pos_index", "dst_neg_index"


def make_graph() -> Data:
    """With repeated edges, but no loops, which PyG's GCN counts otherwise in a sparse matrix."""
    sources = torch.randint(NODES, (4000,))
    targets = (sources + torch.randint(1, 40, (4000,))) % NODES
    data = Data(x=torch.randn(NODES, 8), edge_index=torch.stack([sources, targets]))
    data.weight = torch.arange(4000.0)
    data.some_mask = torch.rand(NODES) < 0.3
    run(*farhop.export_graph(data, "raw", masks=True), "--out-edges")
    return data


def check_sparse(graph: farhop.Graph) -> None:
    kinds = [{}, {"replace": True}, {"direction": "both"}, {"subgraph_type": "induced"}]
    for keywords in [*kinds, {"disjoint": True}, {"subgraph_type": "bidirectional"}]:
        batch = next(
            iter(farhop.NeighborLoader(graph, [4, 3], batch_size=16, sparse=True, **keywords))
        )
        assert batch.weight.equal(batch.e_id.float())
        # GAT counts a sparse matrix's repeated edges once, and a bidirectional batch has none.
        for kind in GraphSAGE, GCN, GIN, *[GAT] * ("bidirectional" in keywords.values()):
            model, results = kind(8, 8, 2), []
            for edges in batch.edge_index, batch.adj_t:
                output = model(batch.x, edges)
                gradients = torch.autograd.grad(output.square().mean(), list(model.parameters()))
                results.append([output, *gradients])
            torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4, msg=f"{kind} {keywords}")


def check_negatives(graph: farhop.Graph, data: Data) -> None:
    links = data.edge_index[:, :20]
    for mode in "binary", "triplet":
        for amount, disjoint in (1, False), (3, False), (3, True):
            given = {"neg_sampling": NegativeSampling(mode, amount), "batch_size": 20}
            given |= {"edge_label": torch.arange(20) % 2} if mode == "binary" else {}
            sampler = farhop.Sampler(graph, [2], disjoint=disjoint)
            [theirs] = pyg.LinkNeighborLoader(data, [2], links, disjoint=disjoint, **given)
            [ours] = farhop.LinkNeighborLoader(graph, [2], links, disjoint=disjoint, **given)
            [remote] = pyg.LinkLoader(graph.stores(), sampler, (None, links), **given)
            for name in set(theirs.keys()) - {"num_sampled_nodes", "num_sampled_edges", "weight"}:
                assert torch.equal(ours[name], remote[name]), name
            for name in {"edge_label", "edge_label_index", *TRIPLETS} & set(theirs.keys()):
                assert (ours[name].shape, ours[name].dtype) == (
                    theirs[name].shape,
                    theirs[name].dtype,
                )
                # Only a disjoint batch has its random nodes at known places.
                if disjoint or name == "edge_label":
                    assert ours[name].equal(theirs[name]), name


def check_keywords(graph: farhop.Graph, data: Data) -> None:
    def seeds(nodes: object, **keywords: object) -> list[int]:
        loader = farhop.NeighborLoader(
            graph, [2], nodes, batch_size=7, transform=lambda b: b.n_id[: b.batch_size], **keywords
        )
        return torch.cat(list(loader)).tolist()

    chosen = data.some_mask.nonzero().flatten()
    for nodes in data.some_mask, "some_mask", chosen, chosen.int(), list(chosen):
        assert (
            seeds(nodes, num_workers=2, persistent_workers=True, pin_memory=True) == chosen.tolist()
        )
    generator = torch.Generator().manual_seed(7)
    first, second = (seeds(None, shuffle=True, generator=generator) for _ in range(2))
    assert second != first == seeds(None, shuffle=True, generator=generator.manual_seed(7))
    [walks] = farhop.WalkLoader(graph, 5, batch_size=NODES, direction="out")
    steps = walks.walks.unfold(1, 2, 1).reshape(-1, 2).tolist()
    assert {tuple(step) for step in steps} <= set(map(tuple, data.edge_index.T.tolist()))


def check_stores(graph: farhop.Graph, data: Data) -> None:
    features, edges = graph.stores()
    index = torch.tensor([5, 9])
    assert features.get_tensor(None, "x", index).equal(data.x[index])
    assert features.get_tensor_size(None, "x") == (NODES, 8)
    features.update_tensor(torch.ones(2, 2, requires_grad=True), None, "emb", index)
    assert graph.pull("emb", [9, 8]).tolist() == [[1, 1], [0, 0]]
    with pytest.raises(ValueError, match="NodeLoader or LinkLoader"):
        pyg.NeighborLoader((features, edges), [2], input_nodes=index)
    with pytest.raises(ValueError, match="a seed repeats"):
        list(
            pyg.NodeLoader(
                (features, edges), farhop.Sampler(graph, [2]), index.repeat(2), batch_size=4
            )
        )
    with pytest.raises(ValueError, match="neg_sampling belongs to"):
        farhop.Sampler(graph, [2], neg_sampling="binary")
    with pytest.raises(farhop.Error, match="forked process"):
        list(pyg.NodeLoader((features, edges), farhop.Sampler(graph, [2]), index, num_workers=1))


def check_cores_are_shared() -> None:
    Path("threads.py").write_text(
        "import farhop, torch\n"
        "next(iter(farhop.NeighborLoader(farhop.open('graph'), [2])))\n"
        "farhop.init_process_group()\n"
        "total = torch.tensor(torch.get_num_threads())\n"
        "torch.distributed.all_reduce(total)\n"
        "assert total == 2, total\n"
    )
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    launcher = ["env", "-u", "OMP_NUM_THREADS", "taskset", "-c", cores, "mpirun", "-n", 2]
    run(*launcher, "--oversubscribe", "--bind-to", "none", sys.executable, "threads.py")


if __name__ == "__main__":
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        made = make_graph()
        check_cores_are_shared()
        opened = farhop.open("graph", direction="both")
        check_sparse(opened)
        check_negatives(opened, made)
        check_keywords(opened, made)
        check_stores(farhop.open("graph", new_tensors={"emb": 2}), made)
    print("the loaders' keywords, sparse matrices, negatives and stores are as in PyG")
