"""In a frame larger than the working size, small changes are examined again at a finer scale."""

import cv2
import numpy as np

from moseg.arrays import Floats, Image, Mask, Size, size_of
from moseg.methods.logits import Patch
from moseg.methods.scene.detail import MATCH, DetailPlate
from moseg.methods.scene.grid import CELL, CellBox, boxes_of, deviation
from moseg.methods.scene.mask import LEAST_SALIENCE, salience
from moseg.methods.scene.runtime import NetworkInputs, Predictor

WINDOW = 8  # cells along each side of what is examined
LARGEST_SPECK = 4  # cells along a side
BUDGET = 4  # windows for each frame
WEATHER = 12  # more specks than this in one frame are rain, snow or noise
LEAST_SCALE = 1.3  # of the frame to the working size
CERTAIN = 4.0  # the first look's logit from which a speck needs no second
TRUST = 0.7  # the closer look's share of the result
_AROUND = np.ones((3, 3), np.uint8)


class CloserLook:
    """Shows the network a few windows of the full frame, enlarged two or three times."""

    def __init__(self, network: Predictor, size: Size, working: Size):
        self._network = network
        self._scale = size[0] / working[0], size[1] / working[1]
        self._zoom = 2 if min(self._scale) < 2.5 else 3
        self._side = WINDOW * CELL * self._zoom
        self.is_useful = min(self._scale) >= LEAST_SCALE

    def examine(
        self, image: Image, plate: DetailPlate, inputs: NetworkInputs, active: Mask, logits: Floats
    ) -> list[Patch]:
        """Return finer logits around the strongest specks in `active`, and write them into `logits` too."""
        patches = []
        for speck in _doubtful_specks(inputs, active, logits)[:BUDGET]:
            window = speck.window((WINDOW, WINDOW), size_of(active))
            if (enlarged := self._enlarge(window, image, plate, inputs)) is None:
                continue
            within = speck._replace(left=speck.left - window.left, top=speck.top - window.top)
            coarse = logits[speck.slices(2)]
            fine = self._network(*enlarged).foreground[within.slices(2 * self._zoom)]
            # The first look may not have seen the thing at all, so it never counts against it.
            fine = TRUST * fine + (1 - TRUST) * cv2.resize(np.maximum(coarse, 0), size_of(fine))
            peaks = cv2.dilate(fine, np.ones((self._zoom,) * 2), anchor=(0, 0))
            coarse[...] = peaks[:: self._zoom, :: self._zoom]
            patches.append(Patch(self._in_frame(speck), fine))
        return patches

    def _in_frame(self, box: CellBox) -> tuple[slice, slice]:
        across, down = (CELL * scale for scale in self._scale)
        return np.s_[
            round(box.top * down) : round(box.bottom * down),
            round(box.left * across) : round(box.right * across),
        ]

    def _enlarge(
        self, window: CellBox, image: Image, plate: DetailPlate, inputs: NetworkInputs
    ) -> NetworkInputs | None:
        """Return the network's inputs for a window, or None where the plate is out of date."""
        part, size = window.slices(CELL), (self._side, self._side)
        drift = cv2.subtract(inputs.background[part], plate.small[part], dtype=cv2.CV_16S)
        if np.abs(drift).mean() > MATCH:
            return None
        how = cv2.INTER_AREA if min(self._scale) > 1.5 * self._zoom else cv2.INTER_LINEAR
        now, scene = (
            cv2.resize(each[self._in_frame(window)], size, interpolation=how) for each in (image, plate.image)
        )
        background = cv2.add(scene, cv2.resize(drift, size), dtype=cv2.CV_8U)
        # Keeping earlier frames at full size would cost more than all the rest, so motion stays coarse.
        motion = cv2.subtract(inputs.before[part], inputs.now[part], dtype=cv2.CV_16S)
        before = cv2.add(now, cv2.resize(motion, size), dtype=cv2.CV_8U)
        distance = deviation(now, background)
        spread = np.maximum(
            cv2.resize(inputs.spread[window.slices(1)], size_of(distance)), np.median(distance)
        )
        return NetworkInputs(now, before, background, spread)


def _doubtful_specks(inputs: NetworkInputs, active: Mask, logits: Floats) -> list[CellBox]:
    """Return the small changes that could yet reach the mask, those that stand out most first."""
    specks = [box for box in boxes_of(cv2.dilate(active, _AROUND)) if max(box[2:]) <= LARGEST_SPECK + 2]
    least = 0 if len(specks) > WEATHER else -np.inf
    doubtful = [box for box in specks if least < logits[box.slices(2)].max() < CERTAIN]
    ranked = sorted(((salience(box, inputs), box) for box in doubtful), reverse=True)
    return [box for value, box in ranked if value >= LEAST_SALIENCE]
