"""From a camera's frames to nodes: the proposed instances, and the features of each."""

from typing import NamedTuple

from moseg.arrays import Floats, Image, Size
from moseg.methods.base import ABSORB, State
from moseg.methods.graphimos.features import describe
from moseg.methods.graphimos.history import AlignedHistory, Views
from moseg.methods.graphimos.instances import Instances
from moseg.methods.graphimos.proposals.base import Proposer
from moseg.video import Source


class Nodes(NamedTuple):
    """One frame's instances, with a row of features for each."""

    instances: Instances
    features: Floats
    views: Views  # from which the features come


class NodeExtractor:
    """Follows one camera, as a `Method` does."""

    def __init__(self, proposer: Proposer):
        self.proposer = proposer
        self._span = 2 * (proposer.settings.absorb or ABSORB)  # an object is in the median after half of it
        self._history: AlignedHistory  # needs a first frame

    def start(self, image: Image) -> None:
        """Begin with this frame, and no look-ahead."""
        self.proposer.start(image)
        self._history = AlignedHistory(image, self._span)

    def bootstrap(self, source: Source, first: Image) -> None:
        """Begin with a background from frames that are read ahead."""
        self.proposer.bootstrap(source, first)
        self._history = AlignedHistory(first, self._span)
        self._history.survey(source)

    def skip(self, image: Image, time: float) -> None:
        """Learn from a frame whose nodes are not needed."""
        self.proposer.skip(image, time)
        self._history.see(image, time, None)

    def describe(self, image: Image, time: float, rate: float | None = None) -> Nodes:
        """Return a frame's nodes, and learn from it."""
        found, views = self.proposer.propose(image, time, rate), self._history.see(image, time, rate)
        return Nodes(found, describe(found.masks, *views), views)

    def state(self) -> State:
        """Return what has been learnt, as arrays."""
        proposer = {f"proposer_{name}": array for name, array in self.proposer.state().items()}
        return self._history.state() | proposer

    def restore(self, state: State, size: Size) -> None:
        """Go on from what `state` returned."""
        self._history.restore(state)
        own = {name.removeprefix("proposer_"): state[name] for name in state if name.startswith("proposer_")}
        self.proposer.restore(own, size)
