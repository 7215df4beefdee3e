"""A window whose earlier frames follow the camera."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from moseg.arrays import Floats, Image, size_of
from moseg.methods.scene import camera
from moseg.methods.scene.camera import IDENTITY, GreyFrame, agreement
from moseg.methods.scene.camera_tracker import FINE, UNSEEN, CameraTracker
from moseg.methods.scene.grid import clear_of
from moseg.methods.window import Window

NUDGES = np.array([[[1, 0, 4], [0, 1, 0], [0, 0, 1]], [[1, 0, 0], [0, 1, 4], [0, 0, 1]]], float)


@dataclass
class _CameraView:
    image: Image
    pose: Floats | None = None  # from it to the reference; None if they show the same view

    def after(self, step: Floats) -> Floats:
        return step if self.pose is None else step @ self.pose

    def match(self, reference: GreyFrame, guess: Floats | None = None) -> None:
        """Find the pose afresh, so that errors do not add up."""
        grey = GreyFrame.of(self.image)
        found = camera.movement(grey, reference, still=FINE, near=guess)
        pose, self.pose = guess if found is None else found, None
        # A large object moves as a camera would, but aligning to it spoils the rest of the view.
        if pose is not None and agreement(grey.moved(pose), reference) > agreement(grey, reference):
            self.pose = pose

    def fits(self, reference: GreyFrame) -> bool:
        """Tell whether it is aligned. Along a road or a wall any pose agrees, but only the true one peaks."""
        grey = GreyFrame.of(self.image)
        nudged = max(agreement(grey.moved(self.after(nudge)), reference) for nudge in NUDGES)
        return agreement(grey.moved(self.after(IDENTITY)), reference) > nudged + UNSEEN


class AlignedWindow:
    """Gives a frame's earlier ones as they would look from where the camera points now.

    The camera is followed relative to a reference: the latest kept frame, with its foreground painted out.
    """

    def __init__(self, length: int, first: Image):
        self._length, self._reference, self._tracker = length, first, CameraTracker()
        self._window = Window(length, [_CameraView(first)])

    @property
    def latest(self) -> float:
        """The time of the latest kept frame."""
        return self._window.kept[-1][0]

    def stand_in(self, frames: Sequence[Image]) -> None:
        """Let the first of these that show the scene take the place of frames from before the start."""
        home, views = GreyFrame.of(self._reference), list(map(_CameraView, frames))
        for view in views:
            view.match(home)
        is_bare = len(home.corners) < camera.FEWEST_TRACKS  # and so agrees with nothing
        if views := [view for view in views if is_bare or view.fits(home)]:
            self._window = Window(self._length, views[: max(self._length - 1, 1)])

    def follow(self, now: Image, time: float) -> None:
        """Find where the camera points in this frame."""
        self._tracker.see(now, time, self._reference, adrift=False)

    def moving(self, time: float) -> bool:
        """Tell whether the camera has moved lately."""
        return self._tracker.moving(time)

    def earlier(self, now: Image, time: float, spacing: float) -> list[Image]:
        """Return the frames as `Window.earlier` does. Later ones fill in what an earlier one did not show."""
        step = self._tracker.pose
        frames = [camera.warp(self._reference, step, now)]
        for view in self._window.earlier(time, spacing):
            frames.append(camera.warp(view.image, view.after(step), frames[-1]))
        return frames[1:]

    def note_foreground(self, logits: Floats) -> None:
        """Take the latest half-size logits, so that what moves has no say in where the camera points."""
        self._tracker.clear = clear_of(logits)

    def is_due(self, time: float, spacing: float) -> bool:
        """Tell whether a frame at this time should be kept."""
        return self._window.is_due(time, spacing)

    def keep(self, now: Image, time: float, spacing: float) -> None:
        """Add the frame that was last followed, and make the reference of it."""
        step, self._tracker.pose, grey = self._tracker.pose, IDENTITY, GreyFrame.of(now)
        for _, view in self._window.kept:
            if (guess := view.after(step)) is not IDENTITY:
                view.match(grey, guess)
        self._window.keep(_CameraView(now), time, spacing)
        former, self._reference = camera.warp(self._reference, step, now), now
        # After a cut all is foreground, and the former view must not stay.
        if self._tracker.clear is not None and agreement(GreyFrame.of(former), grey) > UNSEEN:
            cells = (self._tracker.clear < 0.5).view(np.uint8)
            covered = cv2.resize(cells, size_of(now), interpolation=cv2.INTER_NEAREST)
            self._reference = now.copy()
            cv2.copyTo(former, covered, self._reference)

    def aligned(self) -> list[tuple[float, Image]]:
        """Return the kept frames with their times, as they would look from where the camera points."""
        step = self._tracker.pose
        return [
            (at, camera.warp(view.image, view.after(step), self._reference)) for at, view in self._window.kept
        ]

    def restore(self, times: Sequence[float], frames: Sequence[Image]) -> None:
        """Take up what `aligned` returned."""
        self._reference, self._window.kept = (
            frames[-1],
            list(zip(times, map(_CameraView, frames), strict=True)),
        )
