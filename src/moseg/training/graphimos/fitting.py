"""The paper's recipe, over graphs in block-diagonal mini-batches."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import nll_loss
from torch_geometric.data import Batch, Data  # type: ignore[import-untyped]
from torch_geometric.loader import DataLoader  # type: ignore[import-untyped]

from moseg.arrays import Floats
from moseg.methods.graphimos.config import GraphConfig
from moseg.methods.graphimos.graph import connect
from moseg.methods.graphimos.network import Classifier, as_tensor
from moseg.training.graphimos.labels import UNLABELLED
from moseg.training.graphimos.nodes import FrameNodes

MOMENTUM, DECAY = 0.9, 5e-4


@dataclass(frozen=True)
class Schedule:
    """The optimiser's settings."""

    epochs: int = 500
    batch: int = 1  # graphs
    rate: float = 0.01
    seed: int = 0


def labels_of(frames: Sequence[FrameNodes]) -> NDArray[np.int64]:
    """Return the labels of all these frames' nodes, in order."""
    return np.concatenate([frame.labels for frame in frames])


def chances_of(network: Classifier, frames: Sequence[FrameNodes]) -> Floats:
    """Return the chance that each node moves, from a graph of these alone."""
    return network.chances(np.concatenate([frame.features for frame in frames]))


def graph_of(frames: Sequence[FrameNodes], config: GraphConfig) -> Any:
    """Return a graph to learn from: each object, and its twin."""
    features = np.concatenate([frame.features for frame in frames] + [frame.twins for frame in frames])
    features = np.ascontiguousarray(features[:, : config.features])
    adjacency, sigma = connect(features, neighbours=config.neighbours)
    labels = np.concatenate([labels_of(frames), *(frame.twin_labels for frame in frames)])
    return Data(
        x=torch.from_numpy(features), y=torch.from_numpy(labels), adj_t=as_tensor(adjacency), sigma=sigma
    )


def fit(
    config: GraphConfig, graphs: Sequence[Any], checks: Sequence[Any], schedule: Schedule
) -> tuple[Classifier, list[dict[str, float]]]:
    """Return the network of the epoch that did best on the validation graphs, and the curves."""
    torch.manual_seed(schedule.seed)
    network, check = Classifier(config), Batch.from_data_list(checks)
    network.sigma.fill_(fmean(graph.sigma for graph in graphs))
    optimizer = torch.optim.SGD(network.parameters(), schedule.rate, MOMENTUM, weight_decay=DECAY)
    batches = DataLoader(graphs, schedule.batch, shuffle=True)
    curves, best, top = [], network.state_dict(), (-1.0, 0.0)
    for epoch in range(1, schedule.epochs + 1):
        network.train()
        losses = []
        for batch in batches:
            optimizer.zero_grad()
            loss = nll_loss(network(batch.x, batch.adj_t), batch.y, ignore_index=UNLABELLED)
            loss.backward()  # type: ignore[no-untyped-call]
            optimizer.step()
            losses.append(loss.item())
        with torch.no_grad():
            found = network.eval()(check.x, check.adj_t)
        f, missed = node_f(found.argmax(1), check.y), nll_loss(found, check.y, ignore_index=UNLABELLED).item()
        curves.append({"step": epoch, "loss": fmean(losses), "check_loss": missed, "check_f": f})
        if (f, -missed) > top:
            best, top = copy.deepcopy(network.state_dict()), (f, -missed)
    network.load_state_dict(best)
    return network, curves


def node_f(found: Tensor, labels: Tensor) -> float:
    """Return the F-measure over the nodes that have a label."""
    moving, true = (found == 1) & (labels != UNLABELLED), labels == 1
    return 2 * int((moving & true).sum()) / max(int(moving.sum() + true.sum()), 1)
