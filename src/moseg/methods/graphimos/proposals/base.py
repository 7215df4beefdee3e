"""The interface of a proposer."""

from abc import ABC, abstractmethod

from moseg.arrays import Floats, Image, Size
from moseg.methods.base import Instance, MethodSettings, State
from moseg.methods.graphimos.instances import Instances
from moseg.video import Source


class Proposer(ABC):
    """Follows one camera, as a `Method` does."""

    from_cache = False  # whether the latest objects were read from the cache

    def __init__(self, settings: MethodSettings):
        self.settings = settings

    @abstractmethod
    def start(self, image: Image) -> None:
        """Begin with this frame, and no look-ahead."""

    @abstractmethod
    def bootstrap(self, source: Source, first: Image) -> None:
        """Begin with the first frame of a source that may be read ahead."""

    @abstractmethod
    def propose(self, image: Image, time: float, rate: float | None) -> Instances:
        """Return the objects in the next frame."""

    def instances(self, found: Instances, chances: Floats, size: Size) -> list[Instance]:
        """Return the latest objects at a frame's size, given the network's chance that each moves."""
        return found.instances(chances, size)

    def skip(self, image: Image, time: float) -> None:  # noqa: B027
        """Take an image whose objects are not wanted."""

    def state(self) -> State:
        """Return what has been learnt of the camera, as arrays."""
        return {}

    def restore(self, state: State, size: Size) -> None:  # noqa: B027
        """Called after `start`."""
