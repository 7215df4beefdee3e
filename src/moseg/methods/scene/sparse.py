"""Sparse inference: the network sees only the places that changed, or that held foreground."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np

from moseg.arrays import Floats, Mask, Size, size_of
from moseg.methods.scene.grid import CELL, CellBox, boxes_of
from moseg.methods.scene.runtime import NetworkInputs, Prediction, Predictor
from moseg.methods.working import STRIDE

MARGIN = 4  # cells of context around each place
NOTHING = -12.0  # the logit of what the network was not shown
# A canvas is compiled once it would have saved inference on this many cells, which takes half as long as
# compiling does. A short clip then pays for no size that it hardly needs.
COMPILING = 100_000

INPUT_SCALES = (CELL, CELL, CELL, 1)  # elements along the side of a cell, for each input
OUTPUT_SCALES = (CELL // 2, 1)
_MARGIN = np.ones((2 * MARGIN + 1,) * 2, np.uint8)


class Placement(NamedTuple):
    """A box of the frame, and where it lies on a canvas."""

    box: CellBox
    place: CellBox


Layout: TypeAlias = list[Placement]


class SparseNetwork:
    """Packs boxes onto the smallest of a few canvases, since the network is quick only at fixed sizes."""

    def __init__(self, network: Predictor, working: Size):
        self._network, self._canvases = network, canvases_for(working)
        self._savings: Counter[Size] = Counter()  # in cells

    def __call__(self, inputs: NetworkInputs, active: Mask) -> Prediction:
        """Return the prediction for a whole frame, from the cells that are not 0 in `active`."""
        shown = cv2.dilate(active, _MARGIN)
        boxes, around = boxes_of(shown), CellBox(*cv2.boundingRect(shown))
        if not boxes:
            return _empty(size_of(active))
        frame = size_of(active)
        wanted: list[Size] = []
        for canvas in self._canvases:
            if layout := arrange(boxes, around, canvas, frame):
                if self._savings[canvas] >= COMPILING:
                    self._note_savings(wanted, canvas)
                    return self._run(inputs, canvas, layout)
                wanted.append(canvas)
        self._note_savings(wanted, frame)
        return self._network(*inputs)

    def _note_savings(self, wanted: Sequence[Size], used: Size) -> None:
        for canvas in wanted:
            self._savings[canvas] += math.prod(used) - math.prod(canvas)

    def _run(self, inputs: NetworkInputs, canvas: Size, layout: Layout) -> Prediction:
        packed = [
            _pack(array, scale, canvas, layout) for array, scale in zip(inputs, INPUT_SCALES, strict=True)
        ]
        result = _empty(size_of(inputs.spread))
        for whole, logits, scale in zip(result, self._network(*packed), OUTPUT_SCALES, strict=True):
            for box, place in reversed(layout):  # where boxes overlap, the larger has more context
                whole[box.slices(scale)] = logits[place.slices(scale)]
        return result


def canvases_for(working: Size) -> list[Size]:
    """Return the sizes, in cells, that are worth trying for a working size, smallest first."""
    width, height = working

    def share(side: int, part: float) -> int:
        return max(round(side * part / STRIDE), 1) * STRIDE

    sizes = {
        (min(96, width), min(96, height)),
        (share(width, 0.5), share(height, 0.5)),
        (share(width, 0.4), height),
        (share(width, 0.7), share(height, 0.85)),
    }
    cells = [(across // CELL, down // CELL) for across, down in sizes - {working}]
    return sorted(cells, key=lambda size: (size[0] * size[1], size))


def arrange(boxes: Sequence[CellBox], around: CellBox, canvas: Size, frame: Size) -> Layout | None:
    """Return where the boxes, which lie within `around`, go on a canvas; or None if they do not fit."""
    if around.width <= canvas[0] and around.height <= canvas[1]:  # one window keeps all that lies between
        return [Placement(around.window(canvas, frame), CellBox(0, 0, *canvas))]
    if sum(box.width * box.height for box in boxes) > math.prod(canvas):
        return None
    free, layout = [CellBox(0, 0, *canvas)], []
    for box in sorted(boxes, key=lambda box: -box.height):
        room = next((room for room in free if room.width >= box.width and room.height >= box.height), None)
        if room is None:
            return None
        place = CellBox(room.left, room.top, box.width, box.height)
        layout.append(Placement(box, place))
        free.remove(room)
        free.insert(0, CellBox(place.right, room.top, room.width - box.width, box.height))
        free.append(CellBox(room.left, place.bottom, room.width, room.height - box.height))
    return layout


def _pack(array: Floats, scale: int, canvas: Size, layout: Layout) -> Floats:
    if layout[0].place[2:] == canvas:
        return array[layout[0].box.slices(scale)]
    packed = np.zeros((canvas[1] * scale, canvas[0] * scale, *array.shape[2:]), array.dtype)
    for box, place in layout:
        packed[place.slices(scale)] = array[box.slices(scale)]
    return packed


def _empty(cells: Size) -> Prediction:
    return Prediction(*(np.full((cells[1] * k, cells[0] * k), NOTHING, np.float32) for k in OUTPUT_SCALES))
