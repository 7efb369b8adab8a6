"""A training script for PyG. check_training.py also runs it with three lines changed."""

import torch
from torch_geometric.loader import NeighborLoader
from torch_geometric.nn import GraphSAGE

data = torch.load("cora.pt", weights_only=False)
train_nodes, test_nodes = data.train_mask, data.test_mask

for run in range(5):
    torch.manual_seed(run)
    loader = NeighborLoader(
        data, num_neighbors=[10, 10], input_nodes=train_nodes, batch_size=32, shuffle=True
    )
    model = GraphSAGE(data.num_features, 64, num_layers=2, out_channels=7, dropout=0.5)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005, weight_decay=5e-4)
    for _ in range(10):
        for batch in loader:
            batch = batch.to("cpu")
            optimizer.zero_grad()
            scores = model(batch.x, batch.edge_index)[: batch.batch_size]
            torch.nn.functional.cross_entropy(scores, batch.y[: batch.batch_size]).backward()
            optimizer.step()

    model.eval()
    right = [
        (model(batch.x, batch.edge_index).argmax(1) == batch.y)[: batch.batch_size]
        for batch in NeighborLoader(data, [-1, -1], input_nodes=test_nodes, batch_size=256)
    ]
    print(f"test accuracy {torch.cat(right).float().mean():.4f}")
