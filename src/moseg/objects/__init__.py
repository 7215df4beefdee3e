"""Objects: the connected parts of a mask, followed from frame to frame."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from moseg.arrays import Floats, Mask
from moseg.methods.base import Method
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
    crops: Sequence[NDArray[np.bool_]] = field(repr=False)
    """Each object's pixels within its box."""
    shape: tuple[int, ...] = field(repr=False)

    def __len__(self) -> int:
        return len(self.xyxy)

    @property
    def mask(self) -> NDArray[np.bool_]:
        """Objects x height x width."""
        masks = np.zeros((len(self), *self.shape), bool)
        for whole, crop, (left, top, right, bottom) in zip(
            masks, self.crops, self.xyxy.astype(int), strict=True
        ):
            whole[top:bottom, left:right] = crop
        return masks


def find_objects(mask: Mask, time: float, method: Method, tracker: Tracker) -> Objects:
    """Return the objects in the mask that the method has just given."""
    boxes, crops = [], []
    # Outlines are several times quicker than labelling every pixel of a large, mostly empty mask.
    outlines: Any = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    for outline in outlines:
        x, y, width, height = cv2.boundingRect(outline)
        inside = cv2.drawContours(
            np.zeros((height, width), np.uint8), [outline], 0, [255], -1, offset=(-x, -y)
        )
        boxes.append((x, y, x + width, y + height))
        crops.append(cv2.bitwise_and(inside, mask[y : y + height, x : x + width]) > 0)
    xyxy = np.array(boxes, np.float32).reshape(-1, 4)
    area = np.array([np.count_nonzero(crop) for crop in crops], np.int64)
    return Objects(
        xyxy, area, method.confidence(xyxy), tracker.assign(xyxy, time, max(mask.shape)), crops, mask.shape
    )
