"""The per-frame step."""

import math

import cv2
import numpy as np

from moseg.arrays import Image, Mask, Size, size_of
from moseg.errors import MosegError
from moseg.methods.base import Method, Settings, State
from moseg.methods.scene import camera, detail
from moseg.methods.scene.camera import IDENTITY
from moseg.methods.scene.follower import LAG, SOON, Follower
from moseg.methods.scene.grid import CELL, clear_of, deviation, is_blank, probability, shrink, working_size
from moseg.methods.scene.learning import Sight, learn
from moseg.methods.scene.memory import MEMORY, Memory
from moseg.methods.scene.runtime import DEFAULT_WEIGHTS, Network, Prediction, Weights
from moseg.methods.scene.survey import ENOUGH, align, survey
from moseg.methods.scene.upheaval import Watch
from moseg.video import Source

# All in seconds.
ABSORB = 120.0  # until a motionless object joins the scene
SURVEY_SPANS = (40.0, 2.0)  # the second is for a camera that soon leaves its first view
LONGEST_STEP = 2.0  # that one frame may count for in learning
MOVING_MEMORY = 0.6  # since parallax soon dates what a moving camera saw
DETAIL_EVERY = 2.0

SURVEY_FRAMES = 32
FAR = 0.06  # of the frame's length: a camera that has moved further takes the scene along
BIAS = 0.0
RELIGHT = 1
POWER = 2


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
        self._scene = Memory.of(shrink(image, self._working))
        self._watch = Watch()
        self._plate = image.copy()
        self._follower = Follower()
        self._time = self._updated = self._gathered = -math.inf

    def survey(self, source: Source, first: Image) -> None:
        self.start(first)
        for span in SURVEY_SPANS:
            pairs = [
                (shrink(before.image, self._working), shrink(now.image, self._working))
                for before, now in source.sample(SURVEY_FRAMES, span, LAG)
            ]
            glimpses = align(self._scene.background, pairs)
            if len(glimpses) >= min(ENOUGH, len(pairs)):
                break
        if glimpses:
            self._scene = survey(self._network, glimpses)

    def apply(self, image: Image, time: float, rate: float | None) -> Mask:
        now, follower = shrink(image, self._working), self._follower
        interval, self._time = min(time - self._time, LONGEST_STEP), time
        if is_blank(now):
            return np.zeros(image.shape[:2], np.uint8)
        due = time - self._updated >= SOON
        if due or follower.moving(time):
            follower.follow(now, time, self._scene.background, self._watch.adrift)
            if rate != 0:
                self._keep_in_view(now, time)
        before = follower.before(now, time)
        background = camera.warp(self._scene.background, follower.pose, now)
        spread = camera.warp(self._scene.spread, follower.pose, self._scene.spread, CELL)
        found = self._network(now, before, background, spread)
        self.debug = now, background, spread, found
        if due:
            seconds, self._updated = LAG if self._updated < -1e9 else time - self._updated, time
            if rate != 0:
                times = (MEMORY, self._absorb) if rate is None else (interval / rate,) * 2
                self._update(now, before, found, seconds, *times)
                self._gather(image, time)
        # Enlarging the logits, not the mask, keeps edges smooth at any size.
        levels = cv2.convertScaleAbs(np.maximum(found.foreground + BIAS, -8), alpha=16, beta=128)
        return cv2.threshold(cv2.resize(levels, self._size), 128, 255, cv2.THRESH_BINARY)[1]

    def _keep_in_view(self, now: Image, time: float) -> None:
        """Move the scene to where the camera points, but seldom, since every move blurs it."""
        pose = self._follower.pose
        if pose is IDENTITY:
            return
        if not self._follower.moving(time) or camera.travel(pose, self._working) > FAR * max(self._working):
            self._scene, self._follower.pose = self._scene.moved(pose, now), IDENTITY
            self._scene.age = np.minimum(self._scene.age, MOVING_MEMORY)

    def _update(self, now: Image, before: Image, found: Prediction, seconds: float, memory: float, absorb: float) -> None:
        scene, follower = self._scene, self._follower
        follower.clear = clear_of(found.foreground) ** POWER
        sight = Sight(now, follower.clear, probability(found.ghost), deviation(now, before))
        if follower.pose is not IDENTITY:
            back = np.linalg.inv(follower.pose)
            cells = (camera.warp(layer, back, layer * 0, CELL) for layer in sight[1:])
            sight = Sight(camera.warp(now, back, scene.background), *cells)
        if RELIGHT:
            scene.expose(sight.now, sight.clear)
        distance = deviation(sight.now, scene.background)
        self._scene = self._watch.check(scene, now, distance, sight.motion, seconds)
        if self._scene is not scene:
            follower.pose, follower.clear = IDENTITY, None
        elif not self._watch.elsewhere:
            learn(scene, sight, distance, seconds, memory, absorb)

    def _gather(self, image: Image, time: float) -> None:
        if time - self._gathered >= DETAIL_EVERY and self._follower.pose is IDENTITY:
            self._gathered = time
            detail.gather(self._plate, image, self._scene.background)

    def background(self) -> Image:
        return detail.sharpen(self._scene.background, self._plate)

    def state(self) -> State:
        return self._scene.arrays() | {"plate": self._plate}

    def restore(self, state: State, size: Size) -> None:
        if (state["plate"].shape, state["plate"].dtype) != ((size[1], size[0], 3), np.uint8):
            raise ValueError("wrong size")
        self.start(state["plate"])
        self._scene = self._scene.replaced(state)
