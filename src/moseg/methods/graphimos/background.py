"""The median of a video, from a bounded sample of its frames."""

import math
from functools import cached_property

import cv2
import numpy as np

from moseg.arrays import Image

FRAMES = 25
FIRST_GAP = 0.2  # seconds


class MedianBackground:
    """The gaps between samples double until they cover a span; then the oldest samples go."""

    def __init__(self, frames: list[Image], gap: float = FIRST_GAP):
        self.frames, self.gap = frames, gap
        self._latest = -math.inf

    def is_due(self, time: float, span: float) -> bool:
        """Tell whether it is time for another sample."""
        return time - self._latest >= min(self.gap, span / FRAMES)

    def add(self, grey: Image, time: float, span: float) -> None:
        """Take a sample. `span` is the seconds that the samples should cover."""
        if len(self.frames) >= FRAMES and self.gap < span / FRAMES:
            self.frames, self.gap = self.frames[::2], self.gap * 2
        self.frames = [*self.frames[1 - FRAMES :], grey]
        self._latest = time
        vars(self).pop("_images", None)

    def median(self) -> Image:
        """Return each pixel's median over the samples."""
        return self._images[0]

    def colour(self) -> Image:
        """Return the median with three channels: the same array, until the next sample."""
        return self._images[1]

    @cached_property
    def _images(self) -> tuple[Image, Image]:
        # Bit by bit from the highest, which is several times as quick as a sort.
        stack, median = np.array(self.frames), np.zeros_like(self.frames[0])
        for bit in (128, 64, 32, 16, 8, 4, 2, 1):
            below = (stack < median + np.uint8(bit)).view(np.uint8).sum(0, np.uint8)
            median += np.uint8(bit) * (below <= len(stack) // 2)
        return median, cv2.cvtColor(median, cv2.COLOR_GRAY2BGR)
