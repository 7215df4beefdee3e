"""Keeps track of where the camera points, relative to the remembered scene and to recent frames."""

import math
from collections import deque
from dataclasses import dataclass

from moseg.arrays import Floats, Image
from moseg.methods.scene import camera
from moseg.methods.scene.camera import IDENTITY

LAG = 0.12  # seconds between "now" and "before", and between updates of the scene
SOON = 0.8 * LAG  # near enough to it
WATCH = 2.0  # seconds for which every frame is aligned, once the camera has moved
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

    def moving(self, time: float) -> bool:
        return time - self._moved < WATCH

    def follow(self, now: Image, time: float, background: Image) -> None:
        """Update the pose: from the last frame, which is alike, then from the scene, which does not drift."""
        sketch, moving = camera.sketch(now), self.moving(time)
        if not moving and camera.movement(camera.sketch(background), sketch) is IDENTITY:
            self.pose = IDENTITY
            return
        still, step = FINE if moving else camera.STILL, None
        if self._recent:
            step = camera.movement(camera.sketch(self._recent[-1].image), sketch, self.clear, still)
        guess = camera.then(self.pose, step)
        fix = camera.movement(camera.sketch(camera.warp(background, guess, now)), sketch, self.clear, still)
        # A lorry that fills the view moves as a camera would; only the scene tells them apart.
        if (moving or fix is not None) and (pose := camera.then(guess, fix)) is not self.pose:
            self.pose, self._moved = pose, time
            for recent in self._recent:
                recent.to_now = camera.then(recent.to_now, step)

    def before(self, now: Image, time: float) -> Image:
        """Return the frame of about `LAG` seconds ago as it would look from here, and keep this one."""
        while len(self._recent) > 1 and time - self._recent[1].time >= SOON:
            self._recent.popleft()
        self._recent.append(_Recent(time, now, IDENTITY))
        return camera.warp(self._recent[0].image, self._recent[0].to_now, now)
