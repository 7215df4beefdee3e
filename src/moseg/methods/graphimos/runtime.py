"""The paper's network in NumPy, since PyTorch and PyTorch Geometric take seconds to import."""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np

from moseg.arrays import Floats
from moseg.methods import tensors
from moseg.methods.base import State
from moseg.methods.graphimos.config import GraphConfig
from moseg.methods.graphimos.graph import connect


def load(path: Path) -> Callable[[Floats], Floats]:
    """Return a function that makes a graph of some nodes, and gives the chance that each moves."""
    with tensors.opened(path, "graphimos") as (stored, arrays):
        config = GraphConfig.stored(stored)
        if config == GraphConfig(features=config.features):
            return PaperNetwork(config, arrays).chances
    from moseg.methods.graphimos.network import Classifier

    return Classifier.read(path).chances


class PaperNetwork:
    """What `network.Classifier` computes outside training, for the default network and layer."""

    def __init__(self, config: GraphConfig, arrays: State):
        self._config, self._arrays = config, arrays
        self._filters: list[Floats] = []
        shapes: dict[str, tuple[int, ...]] = {"sigma": ()}
        for index, (inputs, outputs) in enumerate(pairwise(self._config.widths)):
            name = f"layers.{index}.{'lin.' if index < self._config.graph_layers else ''}weight"
            self._filters.append(np.ascontiguousarray(arrays[name].T))
            shapes |= {name: (outputs, inputs), f"layers.{index}.bias": (outputs,)}
            if index:
                shapes |= {f"norms.{index - 1}.centre": (inputs,), f"norms.{index - 1}.length": ()}
        tensors.check(arrays, shapes)

    def chances(self, features: Floats) -> Floats:
        """Make a graph of the nodes, and return the chance that each moves."""
        arrays, x = self._arrays, features[:, : self._config.features]
        adjacency = connect(x, float(arrays["sigma"])).adjacency.toarray()
        for index, filters in enumerate(self._filters):
            if index:
                norm = f"norms.{index - 1}"
                x = np.maximum(x - arrays[f"{norm}.centre"], 0) / arrays[f"{norm}.length"]
            x = x @ filters
            x = (adjacency @ x if index < self._config.graph_layers else x) + arrays[f"layers.{index}.bias"]
        chances: Floats = np.exp(x[:, 1] - np.logaddexp(*x.T))
        return chances
