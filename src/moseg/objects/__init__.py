"""Objects: the connected parts of a mask, followed from frame to frame."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from moseg.arrays import Floats, Mask
from moseg.methods.base import UNKNOWN, Method, Thing
from moseg.objects.tracker import Tracker


@dataclass(frozen=True, eq=False)
class Objects:
    """One frame's objects, as arrays with a row for each."""

    xyxy: Floats
    """Left, top, right and bottom in pixels; right and bottom are just outside the object."""
    area: NDArray[np.int64]
    """In pixels."""
    confidence: Floats
    """From 0 to 1."""
    tracker_id: NDArray[np.int64]
    """From 1; the same while an object is followed."""
    class_name: NDArray[np.str_]
    """Such as "person" or "car" from a detector, and otherwise "object"."""
    moving: NDArray[np.bool_]
    """False for an object that `graphimos` finds at rest; such a one is not in the frame's mask."""
    crops: Sequence[NDArray[np.bool_]] = field(repr=False)
    """Each object's pixels within its box."""
    shape: tuple[int, ...] = field(repr=False)

    def __len__(self) -> int:
        return len(self.xyxy)

    @property
    def mask(self) -> NDArray[np.bool_]:
        """Objects x height x width."""
        return np.array([self.whole(row) for row in range(len(self))], bool).reshape(-1, *self.shape)

    def whole(self, row: int) -> NDArray[np.bool_]:
        """Return one object's mask."""
        mask, (left, top, right, bottom) = np.zeros(self.shape, bool), self.xyxy[row].astype(int)
        mask[top:bottom, left:right] = self.crops[row]
        return mask


def find_objects(mask: Mask, time: float, method: Method, tracker: Tracker) -> Objects:
    """Return the objects of the image whose mask the method has just given, or of a part of that mask."""
    known = method.things()
    things = _connected_parts(mask) if known is None else [_within(thing, mask) for thing in known]
    boxes = [(t.left, t.top, t.left + t.crop.shape[1], t.top + len(t.crop)) for t in things]
    xyxy = np.array(boxes, np.float32).reshape(-1, 4)
    return Objects(
        xyxy,
        np.array([np.count_nonzero(thing.crop) for thing in things], np.int64),
        method.confidence(xyxy) if known is None else np.array([t.confidence for t in things], np.float32),
        tracker.assign(xyxy, time, max(mask.shape)),
        np.array([thing.class_name for thing in things], np.str_),
        np.array([thing.moving for thing in things], bool),
        [thing.crop for thing in things],
        mask.shape,
    )


def _within(thing: Thing, mask: Mask) -> Thing:
    """A scan's regions may have cut a moving thing's pixels from the mask."""
    if not thing.moving:
        return thing
    height, width = thing.crop.shape
    crop = thing.crop & (mask[thing.top : thing.top + height, thing.left : thing.left + width] > 0)
    return thing._replace(crop=crop, moving=bool(crop.any()))


def _connected_parts(mask: Mask) -> list[Thing]:
    things = []
    # Outlines are several times quicker than labelling every pixel of a large, mostly empty mask.
    outlines: Any = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    for outline in outlines:
        x, y, width, height = cv2.boundingRect(outline)
        inside = cv2.drawContours(
            np.zeros((height, width), np.uint8), [outline], 0, [255], -1, offset=(-x, -y)
        )
        crop = cv2.bitwise_and(inside, mask[y : y + height, x : x + width]) > 0
        things.append(Thing(x, y, crop, 1.0, UNKNOWN, True))
    return things
