"""From the network's logits to a mask at the frame's size."""

import math
from collections.abc import Sequence
from functools import cache, partial

import cv2
import numpy as np

from moseg.arrays import Floats, Mask, size_of
from moseg.methods.logits import EVEN, STEPS, Logits, Patch, to_levels
from moseg.methods.scene.grid import CELL, CellBox, boxes_of, peak_deviation
from moseg.methods.scene.runtime import NetworkInputs

SURE = 2.0  # the logit that an object should reach somewhere
LIFT = 1.5  # the furthest beyond that which still lowers the threshold nearby
_NEAR = np.ones((15, 15), np.uint8)

# A small part may be a codec's block or a leaf. The less it stands out, the surer it must be.
SALIENCE, BARS = (4.0, 5.5), (7.0, 2.6)  # in spreads, and the logit that it must then reach
KNOWN = 1.3  # scales the salience of a part where the last mask had one
LEAST_SALIENCE = SALIENCE[0] / KNOWN
STARK = 18.0  # spreads from the background, at which it stands out though it keeps still
SOLID = 300  # logits in the box of a part for which the bar is half as high
FLAKE = 25  # logits in the box of a part that may be snow or rain
FLAKES = 30  # separate places that stand out, from which it is snowing or raining


def decide(logits: Floats, inputs: NetworkInputs, last: Logits, patches: Sequence[Patch] = ()) -> Logits:
    """Be stricter where nothing nearby is sure, which drops flickers and keeps objects whole."""
    levels, size = to_levels(logits), last.size
    if levels.max() < EVEN:  # as in most frames
        return Logits(levels, size)
    peaks = (cv2.dilate(levels, _NEAR)[::2, ::2] - np.float32(EVEN - 0.5)) / STEPS
    shift = np.clip(peaks - SURE, -6, LIFT) * (STEPS / 2)
    shifts = cv2.resize(shift, size_of(levels))
    levels = cv2.add(levels, shifts, dtype=cv2.CV_8U)
    _drop_crumbs(levels, inputs, last.levels)
    finer = []
    for box, fine in patches:
        coarse = tuple(
            slice(part.start * side // full, part.stop * side // full + 1)
            for part, side, full in zip(box, levels.shape, size[::-1], strict=True)
        )
        if levels[coarse].max() >= EVEN:
            finer.append(Patch(box, to_levels(fine + np.median(shifts[coarse]) / STEPS)))
    return Logits(levels, size, finer)


def _drop_crumbs(levels: Mask, inputs: NetworkInputs, last: Mask) -> None:
    """Take out small parts that are nowhere well above the threshold. Each would pass for an object."""
    is_falling = cache(partial(_is_falling, inputs))
    for box in boxes_of(cv2.threshold(levels, EVEN - 1, 1, cv2.THRESH_BINARY)[1]):
        part = levels[box.slices(1)]
        sureness = (int(part.max()) - EVEN) / STEPS * (1 + (part.size / SOLID) ** 2)
        if sureness >= max(BARS):
            continue
        weight = KNOWN if last[box.slices(1)].max(initial=0) >= EVEN else 1
        cells = CellBox(box.left // 2, box.top // 2, box.width // 2 + 1, box.height // 2 + 1)
        if (
            sureness < min(BARS)
            or sureness < np.interp(weight * salience(cells, inputs), SALIENCE, BARS)
            or (part.size <= FLAKE and is_falling())
        ):
            np.minimum(part, EVEN - 1, out=part)


def _is_falling(inputs: NetworkInputs) -> bool:
    """Tell whether the picture is full of specks that were not there a moment ago."""
    change = np.minimum(*(peak_deviation(inputs.now, other) for other in (inputs.background, inputs.before)))
    return len(boxes_of((change > SALIENCE[0] * (inputs.spread + 2)).view(np.uint8))) > FLAKES


def salience(cells: CellBox, inputs: NetworkInputs) -> float:
    """Return by how many spreads some cells differ from both the background and the earlier frame."""
    pixels, unit = cells.slices(CELL), inputs.spread[cells.slices(1)] + 2
    contrast, motion = (
        float((peak_deviation(inputs.now[pixels], other[pixels]) / unit).max())
        for other in (inputs.background, inputs.before)
    )
    return contrast if contrast > STARK else math.sqrt(contrast * motion)
