"""Keeps track of where the camera points, relative to the remembered scene and to recent frames."""

import math
from collections import deque
from dataclasses import dataclass
from functools import partial

import numpy as np

from moseg.arrays import Floats, Image, size_of
from moseg.methods.scene import camera
from moseg.methods.scene.camera import IDENTITY

LAG = 0.12  # seconds between "now" and "before", and between updates of the scene
SOON = 0.8 * LAG  # near enough to it
WATCH = 2.0  # seconds for which every frame is aligned, once the camera has moved
TREMOR = 0.5  # pixels; less than this does not keep that up
FINE = 0.1  # while it moves, a smaller step counts as movement than would start that


@dataclass
class _Recent:
    time: float
    image: Image
    to_now: Floats


class Follower:
    def __init__(self) -> None:
        self.pose = IDENTITY  # from the scene's view to the latest frame's
        self.clear: Floats | None = None  # the cells that were last seen free of foreground
        self._recent: deque[_Recent] = deque()
        self._moved = -math.inf
        self._seen_still = False

    def moving(self, time: float) -> bool:
        return time - self._moved < WATCH

    def follow(self, now: Image, time: float, background: Image, adrift: bool) -> None:
        """Update the pose: from the last frame, which is alike, then from the scene, which does not drift.

        `adrift` says that the scene is out of sight.
        """
        if not self._recent:
            return
        sketch, moving = camera.sketch(now), self.moving(time)
        if not moving and camera.movement(camera.sketch(background), sketch) is IDENTITY:
            self.pose, self._seen_still = IDENTITY, True
            return
        clear = None if self.clear is None or self.clear.mean() < 0.5 else self.clear
        find = partial(camera.movement, new=sketch, clear=clear, still=FINE if moving else camera.STILL)
        step = find(camera.sketch(self._recent[-1].image))
        pose = camera.then(self.pose, step)
        if (fix := find(camera.sketch(camera.warp(background, pose, now)))) is not None:
            pose = camera.then(pose, fix)
        elif pose is not IDENTITY and (direct := find(camera.sketch(background))) is not None:
            pose = direct
        elif self._seen_still and not (moving or adrift):
            return  # a lorry that fills the view moves as a camera would; only the scene tells them apart
        if camera.travel(pose @ np.linalg.inv(self.pose), size_of(now)) > TREMOR:
            self._moved = time
        self.pose = pose
        for recent in self._recent:
            recent.to_now = camera.then(recent.to_now, step)

    def before(self, now: Image, time: float) -> Image:
        """Return the frame of about `LAG` seconds ago as it would look from here, and keep this one."""
        while len(self._recent) > 1 and time - self._recent[1].time >= SOON:
            self._recent.popleft()
        self._recent.append(_Recent(time, now, IDENTITY))
        return camera.warp(self._recent[0].image, self._recent[0].to_now, now)
