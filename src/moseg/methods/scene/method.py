"""The per-frame step."""

import math
from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from moseg.arrays import Floats, Image, Mask, Size, size_of
from moseg.errors import MosegError
from moseg.methods.base import Method, Settings, State
from moseg.methods.scene import camera
from moseg.methods.scene.camera import IDENTITY
from moseg.methods.scene.grid import CELL, clear_of, deviation, shrink, working_size
from moseg.methods.scene.memory import FIRST_SPREAD, MEMORY, YOUNG, Memory
from moseg.methods.scene.runtime import DEFAULT_WEIGHTS, Network, Prediction, Weights
from moseg.methods.scene.survey import align, survey
from moseg.video import Source

LAG = 0.12  # seconds between "now" and "before", and between updates of the scene
SLACK = 0.8  # a frame this share of LAG old is old enough
ABSORB = 60.0
SURVEY_FRAMES = 32
SURVEY_SPAN = 120.0
CAMERA = True
RELIGHT = True
ANCHOR = 0.06
MOVING_MEMORY = 0.6


@dataclass
class _Recent:
    time: float
    image: Image
    to_now: Floats


class SceneMethod(Method):
    def __init__(self, settings: Settings):
        super().__init__(settings)
        self._weights = Weights(settings.weights or DEFAULT_WEIGHTS)
        self._absorb = ABSORB if settings.absorb is None else settings.absorb
        if not self._absorb > 0:
            raise MosegError(f"absorb: must be above 0 seconds, not {self._absorb}")

    def _begin(self, size: Size, working: Size) -> None:
        self._size, self._working = size, working
        self._network = Network(self._weights, working)
        self._recent: deque[_Recent] = deque()
        self._updated = self._moved = -math.inf
        self._pose = IDENTITY
        self._clear = None
        self._misfit = 0.0

    def start(self, image: Image) -> None:
        self._begin(size_of(image), working_size(size_of(image)))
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
        now = shrink(image, self._working)
        while len(self._recent) > 1 and time - self._recent[1].time >= LAG * SLACK:
            self._recent.popleft()
        due = time - self._updated >= LAG * SLACK
        if CAMERA and (due or time - self._moved < 2):
            self._follow(now, time)
        memory = self._memory
        before = camera.warp(self._recent[0].image, self._recent[0].to_now, now) if self._recent else now
        background = camera.warp(memory.background, self._pose, now)
        spread = camera.warp(memory.spread, self._pose, memory.spread, CELL)
        found = self._network(now, before, background, spread)
        self.debug = now, background, spread, found
        if due:
            seconds = min(time - self._updated, 2.0) if self._recent else LAG
            self._updated = time
            if rate != 0:
                self._update(now, before, found, seconds, time)
        self._recent.append(_Recent(time, now, IDENTITY))
        levels = cv2.convertScaleAbs(np.maximum(found.foreground, -8), alpha=16, beta=128)
        return cv2.threshold(cv2.resize(levels, self._size), 128, 255, cv2.THRESH_BINARY)[1]

    def _follow(self, now: Image, time: float) -> None:
        sketch = camera.sketch(now)
        moving = time - self._moved < 2
        if not moving:
            fix = camera.movement(camera.sketch(self._memory.background), sketch)
            if fix is IDENTITY:
                if self._pose is not IDENTITY:
                    self._anchor(now)
                return
        step = (
            camera.movement(
                camera.sketch(self._recent[-1].image), sketch, self._clear, 0.1 if moving else camera.STILL
            )
            if self._recent
            else None
        )
        if step is not None and step is not IDENTITY:
            self._moved = time
            self._pose = step @ self._pose
            for recent in self._recent:
                recent.to_now = step @ recent.to_now
        fix = camera.movement(
            camera.sketch(camera.warp(self._memory.background, self._pose, now)),
            sketch,
            self._clear,
            0.1 if moving else camera.STILL,
        )
        if fix is not None and fix is not IDENTITY:
            self._pose = fix @ self._pose
            self._moved = time
        if camera.travel(self._pose, self._working) > ANCHOR * max(self._working):
            self._anchor(now)
            self._memory.age = np.minimum(self._memory.age, MOVING_MEMORY)

    def _anchor(self, now: Image) -> None:
        old, new, pose = self._memory, Memory.of(now), self._pose
        self._memory = Memory(
            np.clip(camera.warp(old.colours, pose, new.colours, flags=cv2.INTER_CUBIC), 0, 255),
            camera.warp(old.spread, pose, old.spread, CELL),
            camera.warp(old.age, pose, new.age, CELL),
            camera.warp(old.rest, pose, new.rest, CELL),
        )
        self._pose = IDENTITY

    def _update(self, now: Image, before: Image, found: Prediction, seconds: float, time: float) -> None:
        memory = self._memory
        clear = self._clear = clear_of(found.foreground) ** 2
        ghost, motion = found.ghost, deviation(now, before)
        if self._pose is not IDENTITY:
            back = np.linalg.inv(self._pose)
            now = camera.warp(now, back, memory.background)
            clear, ghost, motion = (
                camera.warp(cells, back, cells * 0, CELL) for cells in (clear, ghost, motion)
            )
        still = motion < memory.spread * 2 + 4
        changed = deviation(now, memory.background) > memory.spread * 3 + 8
        self._misfit = self._misfit + seconds if (changed & still).mean() > 0.5 else 0
        if self._misfit > 0.4:
            self._memory, self._misfit = Memory.of(now), 0
            return
        if RELIGHT:
            memory.relight(now, clear)
        memory.learn(now, clear, ghost, seconds)

    def background(self) -> Image:
        return cv2.resize(self._memory.background, self._size, interpolation=cv2.INTER_CUBIC)

    def state(self) -> State:
        return {}

    def restore(self, state: State, size: Size) -> None:
        pass
