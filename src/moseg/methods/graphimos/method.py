"""Running GraphIMOS on a stream of frames."""

import math

import numpy as np

from moseg.arrays import Image, Mask, Size, size_of
from moseg.methods.base import Instance, Method, MethodSettings, State
from moseg.methods.graphimos import proposals, runtime
from moseg.methods.graphimos.config import SHIPPED
from moseg.methods.graphimos.features import WIDTH
from moseg.methods.graphimos.instances import union
from moseg.methods.graphimos.nodes import NodeExtractor
from moseg.methods.logits import Logits
from moseg.methods.plate import RunningBackground, checked
from moseg.video import Source

CHUNK = 100  # the earlier nodes that share a graph with a frame's own
PLATE_EVERY = 0.5  # seconds


class GraphImos(Method):
    """Proposes each frame's objects, and classifies them as moving or static with a graph network."""

    name, takes = "graphimos", ("weights", "absorb", "proposals", "device")

    def __init__(self, settings: MethodSettings):
        super().__init__(settings)
        self._chances = runtime.load(settings.weights or SHIPPED)
        self._extractor = NodeExtractor(proposals.create(settings))
        self._chunk = np.zeros((0, WIDTH), np.float32)
        self._instances: list[Instance] = []
        self._plated = -math.inf
        self._plate: RunningBackground  # needs a first frame

    @property
    def from_cache(self) -> bool:
        """Whether the latest frame's objects were read from the cache. `evaluate` does not time those."""
        return self._extractor.proposer.from_cache

    def start(self, image: Image) -> None:
        self._extractor.start(image)
        self._begin(image)

    def bootstrap(self, source: Source, first: Image) -> None:
        self._extractor.bootstrap(source, first)
        self._begin(first)

    def _begin(self, image: Image) -> None:
        self._plate, self._plated = RunningBackground(image), -math.inf
        self._chunk = np.zeros((0, WIDTH), np.float32)
        self._instances = []

    def skip(self, image: Image, time: float) -> None:
        self._extractor.skip(image, time)

    def apply(self, image: Image, time: float, rate: float | None) -> Mask:
        found, features, _ = self._extractor.describe(image, time, rate)
        nodes = np.concatenate([features, self._chunk])
        chances = self._chances(nodes)[: len(found)] if len(found) else np.zeros(0)
        self._instances = self._extractor.proposer.instances(found, chances, size_of(image))
        if rate != 0:
            self._chunk = nodes[:CHUNK]
        mask = union(self._instances, size_of(image))
        self.logits = Logits.certain(mask)
        if rate != 0 and time - self._plated >= PLATE_EVERY:
            self._plate.add(image, mask)
            self._plated = time
        return mask

    def instances(self) -> list[Instance]:
        return self._instances

    def background(self) -> Image:
        return self._plate.image()

    def state(self) -> State:
        return {"plate": self.background(), "chunk": self._chunk} | self._extractor.state()

    def restore(self, state: State, size: Size) -> None:
        self.start(checked(state["plate"], size))
        if state["chunk"].shape[1:] == (WIDTH,):  # nodes with moseg 0.1.0's features cannot join a graph
            self._chunk = state["chunk"].astype(np.float32)
        self._extractor.restore(state, size)
