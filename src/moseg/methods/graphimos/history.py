"""The earlier frame and the background that a frame is compared with, as its camera would see them now."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from moseg.arrays import Image, size_of
from moseg.methods.base import State
from moseg.methods.graphimos.background import FIRST_GAP, FRAMES, MedianBackground
from moseg.methods.scene import camera
from moseg.methods.scene.bootstrap import ENOUGH, align
from moseg.methods.scene.camera import IDENTITY
from moseg.methods.scene.camera_tracker import LAG, CameraTracker
from moseg.methods.working import is_blank, shrink, working_size
from moseg.video import Source
from moseg.video.source import DEFAULT_FPS

SURVEY_SPAN, SHORT_SURVEY = 80.0, 2.0  # seconds; the second is for a camera that soon leaves its first view
FAR = 0.15  # of the frame's length: a camera that has moved further takes the background along
TRUST = 3  # the samples that a background counts as once it has been moved


class Views(NamedTuple):
    """Three grey images at the working size, all from where the camera points now."""

    now: Image
    before: Image
    background: Image


def grey_of(image: Image) -> Image:
    """Return a BGR image in grey."""
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


class AlignedHistory:
    """Follows one camera. The median is kept in one view, to which each sample is moved."""

    def __init__(self, first: Image, span: float):
        """`span` is the seconds that the median covers."""
        self._size, self._span = working_size(size_of(first)), span
        self._first = shrink(first, self._size)
        self._begin([grey_of(self._first)], FIRST_GAP, self._first)

    def survey(self, source: Source) -> None:
        """Take the background from frames that are read ahead."""
        for span, gap in ((SURVEY_SPAN, self._span / FRAMES), (SHORT_SURVEY, FIRST_GAP)):
            pairs = [
                (shrink(before.image, self._size), shrink(now.image, self._size))
                for before, now in source.sample(FRAMES, min(span, self._span), LAG)
            ]
            if samples := align(self._first, pairs):
                # The first frame's flow is taken to a later one.
                self._begin([grey_of(sample.now) for sample in samples], gap, samples[0].now)
            if len(samples) >= min(ENOUGH, len(pairs)):
                break

    def _begin(self, samples: list[Image], gap: float, before: Image) -> None:
        self._median, self._tracker = MedianBackground(samples, gap), CameraTracker()
        self._time: float | None = None
        self._tracker.see(before, -math.inf, before, adrift=False)

    def see(self, image: Image, time: float, rate: float | None) -> Views:
        """Return what to compare a frame with, and learn from it."""
        interval, self._time = 1 / DEFAULT_FPS if self._time is None else time - self._time, time
        small = shrink(image, self._size)
        now = grey_of(small)
        if is_blank(now):
            return Views(now, now, now)
        before = self._tracker.see(small, time, self._median.colour(), adrift=False)
        views = Views(now, grey_of(before), camera.warp(self._median.median(), self._tracker.pose, now))
        if rate != 0:
            self._learn(views, time, 2 * interval / rate if rate else self._span)
        return views

    def _learn(self, views: Views, time: float, span: float) -> None:
        pose, sample = self._tracker.pose, views.now
        if pose is not IDENTITY and camera.travel(pose, self._size) > FAR * max(self._size):
            self._median, self._tracker.pose = MedianBackground([views.background] * TRUST), IDENTITY
        elif self._median.is_due(time, span):
            if pose is not IDENTITY:
                sample = camera.warp(sample, np.linalg.inv(pose), self._median.median())
            self._median.add(sample, time, span)

    def state(self) -> State:
        """Return what has been learnt, as arrays."""
        return {"samples": np.array(self._median.frames), "gap": np.array(self._median.gap)}

    def restore(self, state: State) -> None:
        """Go on from what `state` returned."""
        if state["samples"].shape[1:] != self._size[::-1] or not len(state["samples"]):
            raise ValueError("wrong size")
        self._begin(list(state["samples"]), float(state["gap"]), self._first)
