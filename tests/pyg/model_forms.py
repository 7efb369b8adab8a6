"""Models as people write them: those that export_model must take, and those it must refuse."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
import torch.nn.functional as F
import torch_geometric.nn as pyg
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.utils import add_self_loops, degree

FEATURES = 12
NODES = 100
WEIGHTED = {"edge_weight": "w"}
Body = Callable[..., Any]


class Net(nn.Module):
    """Has the parts that `body` may use, and any more that are given."""

    def __init__(self, body: Body, **parts: Any) -> None:
        super().__init__()
        self.body = body
        usual = {"a": pyg.SAGEConv(FEATURES, 8), "b": pyg.GCNConv(8, 8), "head": nn.Linear(8, 1)}
        for name, part in (usual | parts).items():
            setattr(self, name, part)
        self.alpha = nn.Parameter(torch.tensor(0.3))
        self.register_buffer("mean", torch.randn(FEATURES))
        self.register_buffer("std", torch.rand(1, FEATURES) + 0.5, persistent=False)

    def layers(self, x: Tensor, edge_index: Tensor) -> list[Tensor]:
        first = self.a(x, edge_index).relu()
        return [first, self.b(first, edge_index)]

    def encode(self, x: Tensor, edge_index: Tensor) -> Tensor:
        return self.layers(x, edge_index)[1]

    def forward(self, x: Tensor, edge_index: Tensor) -> Any:
        return self.body(self, x, edge_index)


class TakesData(Net):
    def forward(self, data: Data) -> Any:  # type: ignore[override]
        return self.body(self, data)


class NamesFeaturesData(Net):
    def forward(self, data: Tensor, edge_index: Tensor | None = None) -> Any:  # type: ignore[override]
        return self.body(self, data, edge_index)


class TakesWeights(Net):
    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor) -> Any:  # type: ignore[override]
        return self.body(self, x, edge_index, edge_weight)


def after(tail: Body, **parts: Any) -> Net:
    """A model that ends in tail(model, its last embeddings)."""
    return Net(lambda m, x, e: tail(m, m.encode(x, e)), **parts)


def keeping_its_output() -> Net:
    def body(m: Net, x: Tensor, e: Tensor) -> Tensor:
        m.last = h = m.encode(x, e)
        m.history.append(h.detach().numpy())
        assert not h.isnan().any()
        if h.abs().max() > 1e6:
            raise OverflowError
        return m.head(h)

    model = Net(body, history=[], lock=threading.Lock())
    model(torch.randn(5, FEATURES), torch.randint(5, (2, 9)))
    return model


def gated(m: Net, x: Tensor, e: Tensor) -> Tensor:
    first, second = m.layers(x, e)
    gate = m.head(first).sigmoid()
    total = torch.zeros_like(first)
    total += gate * first
    total += (1 - gate) * second
    return total.clamp(-0.2, 0.5)


def changed_through_a_view(m: Net, h: Tensor) -> Tensor:
    h[:, :2].relu_()
    return h


def with_pairs(m: Net, x: Tensor, e: Tensor) -> Tensor:
    h = m.a((x, x[: x.size(0)]), e)
    h = m.gat((h, h), e, size=(len(h), len(h)))
    return m.gin(x=(h, h), edge_index=e)


@dataclass
class Form:
    model: nn.Module
    options: dict[str, Any] = field(default_factory=dict)
    # PyG's result, if it isn't model(x, edge_index).
    run: Callable[[Any, Data], Tensor] | None = None


def with_weights(model: Any, data: Data) -> Tensor:
    return model(data.x, data.edge_index, data.edge_weight)


def with_data(model: Any, data: Data) -> Tensor:
    return model(data)


def final_shapes() -> dict[str, Form]:
    return {
        "squeeze": Form(after(lambda m, h: m.head(h).squeeze(-1))),
        "view and flatten": Form(after(lambda m, h: m.head(h).view(-1).sigmoid().flatten())),
        "a column": Form(after(lambda m, h: h.log_softmax(-1).exp()[:, 1])),
        "columns and heads": Form(
            Net(lambda m, x, e: m.encode(x.flip(1), e).view(-1, 2, 4).mean(1)[..., [3, 0]])
        ),
        "some features": Form(
            Net(lambda m, x, e: m.a(x[:, 2:], e), a=pyg.SAGEConv(10, 4)), {"in_channels": FEATURES}
        ),
    }


def arithmetic() -> dict[str, Form]:
    def scaled(m: Net, x: Tensor, e: Tensor) -> Tensor:
        first, second = m.layers((x - m.mean) / m.std, e)
        return 1 - (m.alpha * first - (1 - m.alpha) * second) / 8**0.5 + torch.arange(8)

    own = {"w": nn.Parameter(torch.randn(8, 40)), "bias": nn.Parameter(torch.randn(40))}
    return {
        "constants and buffers": Form(Net(scaled)),
        "a gate": Form(Net(gated)),
        "a matrix of its own": Form(after(lambda m, h: (h @ m.w + m.bias).abs().sum(-1), **own)),
        "stack and max": Form(Net(lambda m, x, e: torch.stack(m.layers(x, e), -1).max(-1)[0])),
        "sum of a list": Form(
            Net(lambda m, x, e: sum(m.layers(x, e)) + torch.stack(m.layers(x, e)).min(0).values)
        ),
    }


def ways_to_call() -> dict[str, Form]:
    gcn = pyg.GCNConv(FEATURES, 8)
    return {
        "features named data": Form(NamesFeaturesData(Net.encode)),
        "a tuple": Form(
            after(lambda m, h: (h, m.head(h))),
            {"output": 1},
            lambda m, d: m(d.x, d.edge_index)[1],
        ),
        "encode": Form(
            pyg.VGAE(after(lambda m, h: h.chunk(2, dim=1))),
            {"method": "encode"},
            lambda m, d: m.encode(d.x, d.edge_index),
        ),
        "edge_attr": Form(
            TakesData(lambda m, d: m.a(d.x, d.edge_index, d.edge_attr[:, 0].float()), a=gcn),
            WEIGHTED,
            with_data,
        ),
        "torch.compile": Form(
            torch.compile(after(lambda m, h: m.head(h), a=torch.compile(gcn))),
        ),
        "a tensor on self": Form(keeping_its_output()),
    }


def layers() -> dict[str, Form]:
    def graph_convs(m: Net, x: Tensor, e: Tensor, w: Tensor) -> Tensor:
        return m.d(m.c(m.b(m.a(x, e, w).relu(), e, w), e, edge_weight=w), e)

    kinds = {"a": pyg.GraphConv(FEATURES, 32), "b": pyg.GraphConv(32, 8, aggr="mean")}
    kinds |= {"c": pyg.GraphConv(8, 8, aggr="max"), "d": pyg.GraphConv(8, 4, bias=False)}
    return {
        "pairs, MeanAggregation and SyncBatchNorm": Form(
            Net(
                with_pairs,
                a=pyg.SAGEConv(FEATURES, 8, aggr=pyg.MeanAggregation()),
                gat=pyg.GATConv((8, 8), 4, heads=2),
                gin=pyg.GINConv(nn.Sequential(nn.Linear(8, 6), nn.SyncBatchNorm(6))),
            )
        ),
        "GraphConv with weights": Form(TakesWeights(graph_convs, **kinds), WEIGHTED, with_weights),
        "GraphConv and GCN without normalisation": Form(
            after(lambda m, h: h, a=kinds["a"], b=pyg.GCNConv(32, 4, normalize=False))
        ),
        "GCN without normalisation, with weights": Form(
            pyg.GCN(FEATURES, 16, 2, 5, normalize=False), WEIGHTED, with_weights
        ),
        "GATv2": Form(pyg.GATv2Conv(FEATURES, 4, heads=3, concat=False)),
        "a deep GraphSAGE": Form(
            pyg.GraphSAGE(FEATURES, 256, 4, 40, aggr="sum", root_weight=False, norm="batch_norm")
        ),
        "jumping knowledge": Form(pyg.GIN(FEATURES, 8, 3, 5, jk="max")),
        "Sequential": Form(
            pyg.Sequential(
                "x, edge_index",
                [
                    (pyg.GCNConv(FEATURES, 8), "x, edge_index -> x"),
                    nn.PReLU(8),
                    nn.Dropout(),
                    nn.utils.parametrizations.weight_norm(nn.Linear(8, 3)),
                ],
            )
        ),
    }


def supported() -> dict[str, Form]:
    return final_shapes() | arithmetic() | ways_to_call() | layers()


def unsupported() -> list[tuple[str, Form]]:
    """Each with the words that its message must have."""
    sizes, gcn = (FEATURES, 18, 2), {"a": pyg.GCNConv(FEATURES, 8)}
    table = nn.Embedding(NODES, FEATURES)
    models = [
        ("convs.0 (EdgeConv)", pyg.EdgeCNN(*sizes)),
        ("conv (GCNConv): improved=True", pyg.GCNConv(4, 4, improved=True)),
        ("aggr='min'", pyg.GraphSAGE(*sizes, aggr="min")),
        ("norms.0 (LayerNorm): mode='graph'", pyg.GCN(*sizes, norm="layer_norm")),
        ("norms.0 (PairNorm): it works across nodes", pyg.GCN(*sizes, norm=pyg.PairNorm())),
        ("act (Softplus)", pyg.GCN(*sizes, act="softplus")),
        ("jk (JumpingKnowledge): mode='lstm'", pyg.GCN(*sizes, jk="lstm")),
        ("is lazy", pyg.GraphSAGE(-1, 8, 2)),
        ("output=0 or output=1", after(lambda m, h: (h, h))),
        ("across nodes", after(lambda m, h: pyg.global_mean_pool(h, None))),
        ("across nodes", after(lambda m, h: h.softmax(0))),
        ("a row for each node, in order", after(lambda m, h: h.flip(0))),
        ("a row for each node, in order", after(lambda m, h: h[:5])),
        ("picks nodes by their numbers", after(lambda m, h: torch.cat([2 * h[:50], h[50:]]))),
        ("changes another tensor in place", after(changed_through_a_view)),
        ("on in evaluation", after(lambda m, h: F.dropout(h))),
        ("the function argmax", after(lambda m, h: h.argmax(1))),
        ("change with the graph", after(lambda m, h: h / len(h))),
        ("change with the graph", after(lambda m, h: h - h.mean().item())),
        ("depends on the features' values", after(lambda m, h: h if h.max() < 1e9 else -h)),
        ("from node to node", Net(lambda m, x, e: m.a(x, e) * degree(e[1], len(x))[:, None])),
        ("from node to node", after(lambda m, h: h + torch.randn_like(h))),
        ("other edges", Net(lambda m, x, e: m.a(x, add_self_loops(e)[0]))),
        ("sources and targets", Net(lambda m, x, e: m.a((x, x.relu()), e))),
        ("no layer that passes messages", Net(lambda m, x, e: (m.a(x, e), x)[1])),
        ("each node of one graph", Net(lambda m, x, e: m.a(x + m.table.weight, e), table=table)),
        (
            "doesn't come from the features",
            Net(lambda m, x, e: m.a(m.table.weight, e), table=table),
        ),
        ("'train_mask'", TakesData(lambda m, d: m.a(d.x, d.edge_index)[d.train_mask])),
        ("edge_weight='weight'", TakesWeights(lambda m, x, e, w: m.a(x, e, w), **gcn)),
        ("edge_weight='weight'", TakesData(lambda m, d: m.a(d.x, d.edge_index, d.edge_attr[:, 0]))),
        ("ValueError: too many values", Net(lambda m, x, e: [m.a(x, i) for i, _, _ in e])),
        ("pass in_channels", Net(lambda m, x, e: m.a(x[:, 2:], e))),
    ]
    return [(words, Form(model)) for words, model in models] + [
        ("unchanged", Form(TakesWeights(lambda m, x, e, w: m.a(x, e, w.abs()), **gcn), WEIGHTED)),
        ("unchanged", Form(TakesWeights(lambda m, x, e, w: m.a(x, e, w.abs_()), **gcn), WEIGHTED)),
        ("needs a GCNConv or GraphConv", Form(pyg.GraphSAGE(*sizes), WEIGHTED)),
        ("no method 'embed'", Form(pyg.GraphSAGE(*sizes), {"method": "embed"})),
        ("no item 2", Form(after(lambda m, h: (h, h)), {"output": 2})),
    ]
