"""The kinds of graph network."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from moseg.errors import MosegError
from moseg.methods.graphimos.features import PAPER_WIDTH, WIDTH
from moseg.methods.graphimos.graph import NEIGHBOURS

SHIPPED = Path(__file__).with_name("graphimos.safetensors")
LAYERS = "gcn", "sage", "gat"
# For each network: how many of its layers are graph layers, and the widths between its layers.
NETWORKS = {
    "graphimos": (2, (128, 128, 64, 32)),
    "no-edges": (2, (128, 128, 64, 32)),
    "gcn": (2, (128,)),
    "deep": (4, (128, 128, 128, 128, 64, 32)),
}


@dataclass(frozen=True)
class GraphConfig:
    """The kind of network and of its graph layers, and the features that it takes."""

    network: str = "graphimos"
    layer: str = "gcn"
    features: int = WIDTH  # how many it takes, from the first
    method: str = "graphimos"

    @classmethod
    def stored(cls, values: dict[str, Any]) -> "GraphConfig":
        """Return that of a weights file. Those of format 1 take the paper's features alone."""
        return cls(**dict(values, features=values.get("features", PAPER_WIDTH)))

    def __post_init__(self) -> None:
        for name, value, known in (("network", self.network, NETWORKS), ("layer", self.layer, LAYERS)):
            if value not in known:
                raise MosegError(f"{name} {value!r}: unknown; choose from {', '.join(known)}")

    @property
    def neighbours(self) -> int:
        """How many nearest neighbours each node is joined to."""
        return 0 if self.network == "no-edges" else NEIGHBOURS

    @property
    def graph_layers(self) -> int:
        """How many of the first layers use the edges."""
        return NETWORKS[self.network][0]

    @property
    def widths(self) -> tuple[int, ...]:
        """The widths of the input, and of each layer's output."""
        return self.features, *NETWORKS[self.network][1], 2
