"""Keeps track of where the camera points, relative to the remembered scene and to recent frames."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from moseg.arrays import Floats, Image
from moseg.methods.scene import camera
from moseg.methods.scene.camera import IDENTITY, GreyFrame

# In seconds.
LAG = 0.12  # between "now" and "before"
SOON = 0.8 * LAG  # near enough to that; also between looks at a camera that stands still
ALERT = 2.0  # for which every frame is aligned, once the camera has moved
LANDMARKS = 2.0  # for which one grey frame of the scene serves

UNSEEN = 0.05  # agreement with the scene that tells nothing
TREMOR = 0.5  # pixels; a smaller movement does not renew the alert
ZOOM = 0.002  # a change of scale, or a turn in radians, that is more than shake
CONFIRMED = 3.0  # pixels; if the scene corrects a step by less, no other pose is tried
FINE = 0.1  # in place of `camera.STILL` during the alert


@dataclass
class _Recent:
    time: float
    image: Image
    to_now: Floats
    grey: GreyFrame | None


class CameraTracker:
    """Estimates the camera's pose, and keeps recent frames aligned to the latest."""

    def __init__(self) -> None:
        self.pose = IDENTITY  # from the scene's view to the latest frame's
        self.clear: Floats | None = None  # the cells that were last seen free of foreground
        self._recent: deque[_Recent] = deque()
        self._moved = self._looked = self._landmarks_taken = -math.inf
        self._seen_still = False
        self._scene: tuple[Image, GreyFrame] | None = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A camera that stands still is told by the very object, of which unpickling makes copies.
        vars(self).update(state)
        self.pose = _canonical(self.pose)
        for recent in self._recent:
            recent.to_now = _canonical(recent.to_now)

    def moving(self, time: float) -> bool:
        """Tell whether the camera has moved lately."""
        return time - self._moved < ALERT

    def see(self, now: Image, time: float, background: Image, adrift: bool) -> Image:
        """Update the pose, and return the frame of about `LAG` seconds ago as it would look from here.

        `adrift` says that the scene is out of sight.
        """
        grey = None
        if self._recent and (self.moving(time) or time - self._looked >= SOON):
            grey, self._looked = GreyFrame.of(now), time
            if self.moving(time) or not self._plainly_still(grey, time, background):
                self._follow(grey, self._grey_of(background), time, adrift)
        while len(self._recent) > 1 and time - self._recent[1].time >= SOON:
            self._recent.popleft()
        self._recent.append(_Recent(time, now, IDENTITY, grey))
        return camera.warp(self._recent[0].image, self._recent[0].to_now, now)

    def _grey_of(self, background: Image) -> GreyFrame:
        if self._scene is None or self._scene[0] is not background:
            self._scene = background, GreyFrame.of(background)
        return self._scene[1]

    def _plainly_still(self, grey: GreyFrame, time: float, background: Image) -> bool:
        if time - self._landmarks_taken > LANDMARKS:
            self._landmarks, self._landmarks_taken = GreyFrame.of(background), time
        still = self.pose is IDENTITY and camera.plainly_still(self._landmarks, grey)
        self._seen_still |= still
        return still

    def _follow(self, grey: GreyFrame, scene: GreyFrame, time: float, adrift: bool) -> None:
        clear = None if self.clear is None or self.clear.mean() < 0.5 else self.clear
        still = FINE if self.moving(time) else camera.STILL
        find = partial(camera.movement, new=grey, clear=clear, still=still)
        # A camera that shakes stays close to the scene, and one step finds it.
        shakes = self.moving(time) and np.abs(self.pose - IDENTITY)[:2, :2].max() < ZOOM
        best = find(scene, near=self.pose) if shakes else None
        if best is None:
            best = self._search(find, grey, scene, adrift)
        if best is self.pose:
            return
        change = best @ np.linalg.inv(self.pose)
        if camera.travel(change, grey.full_size) > TREMOR:
            self._moved = time
        self.pose = best
        for recent in self._recent:
            recent.to_now = change @ recent.to_now

    def _search(
        self, find: Callable[[GreyFrame], Floats | None], grey: GreyFrame, scene: GreyFrame, adrift: bool
    ) -> Floats:
        """Go from the last frame, which is alike, then correct by the scene, which does not drift."""
        last = self._recent[-1]
        step = find(last.grey or GreyFrame.of(last.image))
        guess = camera.then(self.pose, step)
        fix = find(scene.moved(guess))
        is_following = self.pose is not IDENTITY and step is not None
        if is_following and fix is not None and camera.travel(fix, grey.full_size) < CONFIRMED:
            return camera.then(guess, fix)
        poses = [IDENTITY, self.pose, camera.then(guess, fix)]
        if fix is None and guess is not IDENTITY and (direct := find(scene)) is not None:
            poses.append(direct)
        if all(pose is IDENTITY for pose in poses):
            return IDENTITY
        # Waves, or a lorry that fills the view, move as a camera would. Only the scene tells them apart.
        scores = [camera.agreement(scene.moved(pose), grey) for pose in poses]
        if max(scores) < UNSEEN and (adrift or not self._seen_still):
            return guess
        return poses[int(np.argmax(scores))]


def _canonical(pose: Floats) -> Floats:
    return IDENTITY if np.array_equal(pose, IDENTITY) else pose
