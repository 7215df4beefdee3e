"""The paper's graph network, and those that it is compared with."""

import warnings
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from moseg.arrays import Floats
from moseg.methods import tensors
from moseg.methods.graphimos.config import GraphConfig
from moseg.methods.graphimos.graph import connect

with warnings.catch_warnings(action="ignore", category=FutureWarning):  # it uses TorchScript
    from torch_geometric import nn as geometric  # type: ignore[import-untyped]

warnings.filterwarnings("ignore", "Sparse (CSR tensor support is in beta|invariant checks are implicitly)")

DROPOUT = 0.5
# The adjacency is normalised once for each graph, and already holds the self-loops.
LAYERS: dict[str, Callable[[int, int], nn.Module]] = {
    "gcn": partial(geometric.GCNConv, normalize=False),
    "sage": partial(geometric.SAGEConv, aggr="sum"),
    "gat": partial(geometric.GATConv, add_self_loops=False),
}


def as_tensor(adjacency: Any) -> Tensor:
    """Return one of SciPy's sparse arrays as one of PyTorch's."""
    adjacency = adjacency.sorted_indices()
    pointers, columns = (torch.from_numpy(part).long() for part in (adjacency.indptr, adjacency.indices))
    return torch.sparse_csr_tensor(pointers, columns, torch.from_numpy(adjacency.data), adjacency.shape)


class PairNorm(nn.Module):
    """Centres a graph's nodes and gives them one mean length; after training, as the training graphs were.

    PyTorch Geometric's own always centres the graph at hand. That would split any graph in two, even one of
    parked cars alone, and leave nothing of a graph of one node.
    """

    def __init__(self, width: int):
        super().__init__()
        self.centre, self.length = nn.Buffer(torch.zeros(width)), nn.Buffer(torch.ones(()))

    def forward(self, x: Tensor) -> Tensor:
        """Centre and scale the nodes' features; outside training, by the running statistics."""
        if not self.training:
            return (x - self.centre) / self.length
        centre = x.mean(0)
        length = ((x - centre).square().mean() + 1e-5).sqrt()
        self.centre.lerp_(centre.detach(), 0.1)
        self.length.lerp_(length.detach(), 0.1)
        return (x - centre) / length


def _dropout(x: Tensor) -> Tensor:
    """Drop values to their mean, not to 0: the features' large means would drown their differences."""
    mean = x.detach().mean(0)
    return mean + (x - mean) * ((torch.rand_like(x) > DROPOUT) / (1 - DROPOUT))


class Classifier(nn.Module):
    """Gives each node's log-probabilities of static and moving."""

    def __init__(self, config: GraphConfig):
        super().__init__()
        self.config = config
        self.layers = nn.ModuleList(
            (LAYERS[config.layer] if index < config.graph_layers else nn.Linear)(*widths)
            for index, widths in enumerate(pairwise(config.widths))
        )
        self.norms = nn.ModuleList(
            nn.Identity() if config.network == "gcn" else PairNorm(w) for w in config.widths[1:-1]
        )
        self.sigma = nn.Buffer(torch.ones(()))  # of the training graphs

    def forward(self, x: Tensor, adjacency: Tensor) -> Tensor:
        """Return each node's scores for static and moving."""
        for index, layer in enumerate(self.layers):
            dropped = _dropout(x) if self.training else x
            y = layer(dropped, adjacency) if index < self.config.graph_layers else layer(dropped)
            if index < len(self.norms):
                y = self.norms[index](y).relu()
            x = x + y if self.config.network == "deep" and x.shape == y.shape else y
        return x.log_softmax(1)

    @torch.inference_mode()
    def chances(self, features: Floats) -> Floats:
        """Make a graph of the nodes, and return the chance that each moves."""
        if not len(features):
            return features[:, 0]
        features = features[:, : self.config.features]
        adjacency = as_tensor(connect(features, float(self.sigma), self.config.neighbours).adjacency)
        chances: Floats = self(torch.from_numpy(features), adjacency)[:, 1].exp().numpy()
        return chances

    def write(self, path: Path) -> None:
        """Save the weights with their configuration."""
        tensors.write(path, self, asdict(self.config))

    @classmethod
    def read(cls, path: Path) -> "Classifier":
        """Load a network, ready for inference."""
        return tensors.read(path, "graphimos", lambda config: cls(GraphConfig.stored(config))).eval()
