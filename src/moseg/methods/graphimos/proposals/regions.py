"""The regions that the `scene` method finds, as proposals. They have no class."""

import cv2
import numpy as np

from moseg.arrays import Floats, Image, Size, size_of
from moseg.methods.base import UNKNOWN, Instance, MethodSettings, State
from moseg.methods.graphimos.instances import MOST, SMALLEST, Instances
from moseg.methods.graphimos.proposals.base import Proposer
from moseg.methods.scene.method import SceneMethod
from moseg.methods.working import working_size
from moseg.video import Source

# That a region moves, before the network has looked. The network has learnt from odds of about 1.
ODDS = 100.0


class SceneProposer(Proposer):
    """A proposer that runs `scene` on every frame."""

    def __init__(self, settings: MethodSettings):
        super().__init__(settings)
        self._scene = SceneMethod(
            MethodSettings(absorb=settings.absorb, device=settings.device, threads=settings.threads)
        )

    def start(self, image: Image) -> None:
        self._scene.start(image)

    def bootstrap(self, source: Source, first: Image) -> None:
        self._scene.bootstrap(source, first)

    def skip(self, image: Image, time: float) -> None:
        self._scene.skip(image, time)

    def state(self) -> State:
        return self._scene.state()

    def restore(self, state: State, size: Size) -> None:
        self._scene.restore(state, size)


class SceneRegions(SceneProposer):
    """The proposer that needs no detector, and is quick enough for every frame."""

    def propose(self, image: Image, time: float, rate: float | None) -> Instances:
        mask, size = self._scene.apply(image, time, rate), working_size(size_of(image))
        _, self._labels, self._stats, _ = cv2.connectedComponentsWithStats(mask)
        labels = cv2.resize(self._labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
        largest = (1 + np.argsort(-self._stats[1:, cv2.CC_STAT_AREA], kind="stable")[:MOST]).tolist()
        self._nodes = [number for number in largest if np.count_nonzero(labels == number) >= SMALLEST]
        masks = np.equal.outer(np.array(self._nodes, np.int32), labels)
        return Instances.of(masks, [UNKNOWN] * len(masks), np.ones(len(masks)))

    def instances(self, found: Instances, chances: Floats, size: Size) -> list[Instance]:
        """Regions keep the outlines that `scene` gave them, and those too small to be nodes move."""
        instances, judged = [], dict(zip(self._nodes, chances.tolist(), strict=True))
        for number, (x, y, width, height, _) in enumerate(self._stats[1:].tolist(), 1):
            chance = judged.get(number, 0.5)
            chance = ODDS * chance / (ODDS * chance + 1 - chance)
            crop = self._labels[y : y + height, x : x + width] == number
            instances.append(Instance(x, y, crop, max(chance, 1 - chance), UNKNOWN, chance > 0.5))
        return instances
