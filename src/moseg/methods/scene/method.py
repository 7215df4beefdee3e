"""The per-frame step."""

import math

import cv2
import numpy as np

from moseg.arrays import Image, Mask, Size, size_of
from moseg.errors import MosegError
from moseg.methods.base import Method, Settings, State
from moseg.methods.scene import camera, memory
from moseg.methods.scene.camera import IDENTITY
from moseg.methods.scene.follower import LAG, SOON, Follower
from moseg.methods.scene.grid import CELL, clear_of, deviation, probability, shrink, working_size
from moseg.methods.scene.learning import Sight, learn
from moseg.methods.scene.memory import Memory
from moseg.methods.scene.runtime import DEFAULT_WEIGHTS, Network, Prediction, Weights
from moseg.methods.scene.survey import align, survey
from moseg.video import Source

ABSORB = 120.0
SURVEY_FRAMES = 32
SURVEY_SPAN = 40.0
ANCHOR = 0.06
MOVING_MEMORY = 0.6
BIAS = 0.0


class SceneMethod(Method):
    def __init__(self, settings: Settings):
        super().__init__(settings)
        self._weights = Weights(settings.weights or DEFAULT_WEIGHTS)
        self._absorb = ABSORB if settings.absorb is None else settings.absorb
        if not self._absorb > 0:
            raise MosegError(f"absorb: must be above 0 seconds, not {self._absorb}")

    def start(self, image: Image) -> None:
        self._size, self._working = size_of(image), working_size(size_of(image))
        self._network = Network(self._weights, self._working)
        self._follower = Follower()
        self._updated = -math.inf
        self._misfit = 0.0
        self._memory = Memory.of(shrink(image, self._working))

    def survey(self, source: Source, first: Image) -> None:
        self.start(first)
        for span in (SURVEY_SPAN, 2.0):
            pairs = [
                (shrink(before.image, self._working), shrink(now.image, self._working))
                for before, now in source.sample(SURVEY_FRAMES, span, LAG)
            ]
            glimpses = align(self._memory.background, pairs)
            if len(glimpses) >= min(8, len(pairs)):
                break
        if glimpses:
            self._memory = survey(self._network, glimpses)

    def apply(self, image: Image, time: float, rate: float | None) -> Mask:
        now, follower = shrink(image, self._working), self._follower
        due = time - self._updated >= SOON
        if due or follower.moving(time):
            follower.follow(now, time, self._memory.background)
        if rate != 0 and follower.pose is not IDENTITY:
            far = camera.travel(follower.pose, self._working) > ANCHOR * max(self._working)
            if far or not follower.moving(time):
                self._memory, follower.pose = self._memory.moved(follower.pose, now), IDENTITY
                self._memory.age = np.minimum(self._memory.age, MOVING_MEMORY)
        before = follower.before(now, time)
        background = camera.warp(self._memory.background, follower.pose, now)
        spread = camera.warp(self._memory.spread, follower.pose, self._memory.spread, CELL)
        found = self._network(now, before, background, spread)
        self.debug = now, background, spread, found
        if due:
            seconds = LAG if self._updated == -math.inf else min(time - self._updated, 2.0)
            self._updated = time
            if rate != 0:
                self._update(now, before, found, seconds)
        levels = cv2.convertScaleAbs(np.maximum(found.foreground + BIAS, -8), alpha=16, beta=128)
        return cv2.threshold(cv2.resize(levels, self._size), 128, 255, cv2.THRESH_BINARY)[1]

    def _update(self, now: Image, before: Image, found: Prediction, seconds: float) -> None:
        scene = self._memory
        clear = self._follower.clear = clear_of(found.foreground) ** 2
        sight = Sight(now, clear, probability(found.ghost), deviation(now, before))
        if self._follower.pose is not IDENTITY:
            back = np.linalg.inv(self._follower.pose)
            cells = (camera.warp(layer, back, layer * 0, CELL) for layer in sight[1:])
            sight = Sight(camera.warp(now, back, scene.background), *cells)
        still = sight.motion < scene.spread * 2 + 4
        changed = deviation(sight.now, scene.background) > scene.spread * 3 + 8
        self._misfit = self._misfit + seconds if (changed & still).mean() > 0.5 else 0
        if self._misfit > 0.4:
            self._memory, self._misfit, self._follower.pose = Memory.of(now), 0, IDENTITY
            return
        learn(scene, sight, seconds, memory.MEMORY, self._absorb)

    def background(self) -> Image:
        return cv2.resize(self._memory.background, self._size, interpolation=cv2.INTER_CUBIC)

    def state(self) -> State:
        return {}

    def restore(self, state: State, size: Size) -> None:
        pass
