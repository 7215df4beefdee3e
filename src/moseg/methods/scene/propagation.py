"""Mask propagation: for a frame or two after an inference, optical flow stands in for the network."""

from functools import lru_cache

import cv2
import numpy as np

from moseg.arrays import Floats, Image, Size, size_of
from moseg.methods.logits import EVEN, Logits, Patch
from moseg.methods.scene.grid import half_grey

SPAN = 0.09  # seconds for which an inference may serve
MISFIT = 0.05  # the share of the moved mask's area that may be plainly wrong


class Keyframe:
    """The frame of an inference, and its result."""

    def __init__(self, image: Image, logits: Logits, time: float):
        self.image, self.logits = image, logits
        self._until = time + SPAN if logits.levels.max() >= EVEN else time

    def propagate(self, now: Image, background: Image, limit: Floats, time: float) -> Logits | None:
        """Return the logits moved on to a later frame, or None if they would not fit it.

        `limit` is the difference that counts as a change, for each cell.
        """
        if time >= self._until:
            return None
        grey, earlier = half_grey(now), half_grey(self.image)
        flow = _flow(grey, earlier)
        origins = flow + _grid(size_of(grey))
        levels, moved = (
            cv2.remap(layer, origins, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            for layer in (self.logits.levels, earlier)
        )
        limit = cv2.resize(cv2.convertScaleAbs(limit), size_of(grey))
        distance, foreground = cv2.absdiff(grey, half_grey(background)), levels >= EVEN
        # Flow also drags the background beside an object along, which does not harm the mask.
        disputed = np.where(foreground, distance < limit // 2, distance > limit)
        misfits = np.count_nonzero(disputed & (cv2.absdiff(moved, grey) > limit))
        if misfits > MISFIT * np.count_nonzero(foreground):
            self._until = time
            return None
        size = self.logits.size
        return Logits(levels, size, [_shifted(patch, flow, size) for patch in self.logits.patches])


def _flow(now: Image, earlier: Image) -> Floats:
    """Return the way from each pixel to where it was in the earlier frame."""
    search = cv2.DISOpticalFlow.create(cv2.DISOpticalFlow_PRESET_ULTRAFAST)
    search.setFinestScale(1)
    search.setPatchStride(8)
    search.setGradientDescentIterations(6)
    return search.calc(now, earlier, None)  # type: ignore[call-overload,no-any-return]


def _shifted(patch: Patch, flow: Floats, size: Size) -> Patch:
    scales = np.divide(size[::-1], flow.shape[:2])
    centre = [
        int((part.start + part.stop) / 2 / scale) for part, scale in zip(patch.box, scales, strict=True)
    ]
    shifts = np.round(-flow[tuple(centre)][::-1] * scales)
    parts = []
    for part, shift, side in zip(patch.box, shifts, size[::-1], strict=True):
        shift = int(np.clip(shift, -part.start, side - part.stop))
        parts.append(slice(part.start + shift, part.stop + shift))
    return Patch((parts[0], parts[1]), patch.values)


@lru_cache(4)
def _grid(size: Size) -> Floats:
    return np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size)))
