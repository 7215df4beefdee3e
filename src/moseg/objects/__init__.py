"""Objects: the connected parts of a mask, followed from frame to frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moseg.arrays import Floats, Mask, size_of
from moseg.methods.base import UNKNOWN, Instance, Method
from moseg.methods.graphimos.classes import CLASSES
from moseg.objects.grouping import boxes_around, connected_parts
from moseg.objects.tracker import Tracker


@dataclass(frozen=True, eq=False)
class Objects:
    """One frame's objects, as arrays with a row for each.

    Indexing chooses rows, as in NumPy, and gives `Objects` again:

        large = frame.objects[frame.objects.area > 500]
        first = frame.objects[0]
    """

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

    @classmethod
    def none(cls, shape: tuple[int, ...]) -> "Objects":
        """Return those of an empty frame."""
        reals, whole = np.zeros(0, np.float32), np.zeros(0, np.int64)
        names, moving = np.zeros(0, np.str_), np.zeros(0, bool)
        return cls(reals.reshape(0, 4), whole, reals, whole, names, moving, [], shape)

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, rows: int | slice | Sequence[int] | NDArray[Any]) -> "Objects":
        chosen = np.atleast_1d(np.arange(len(self))[rows])
        return Objects(
            self.xyxy[chosen],
            self.area[chosen],
            self.confidence[chosen],
            self.tracker_id[chosen],
            self.class_name[chosen],
            self.moving[chosen],
            [self.crops[row] for row in chosen],
            self.shape,
        )

    def __iter__(self) -> Iterator["Objects"]:
        return (self[row] for row in range(len(self)))

    @property
    def class_id(self) -> NDArray[np.int64]:
        """A number for each `class_name`, the same in every frame: 0 for "object"."""
        return np.array([(UNKNOWN, *CLASSES).index(name) for name in self.class_name], np.int64)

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
    known = method.instances()
    if known is None:
        instances = tracker.regroup(connected_parts(mask), time)
    else:
        instances = [_within(instance, mask) for instance in known]
    xyxy = boxes_around(instances)
    return Objects(
        xyxy,
        np.array([np.count_nonzero(instance.crop) for instance in instances], np.int64),
        method.logits.confidence(xyxy)
        if known is None
        else np.array([t.confidence for t in instances], np.float32),
        tracker.assign(xyxy, time, size_of(mask)),
        np.array([instance.class_name for instance in instances], np.str_),
        np.array([instance.moving for instance in instances], bool),
        [instance.crop for instance in instances],
        mask.shape,
    )


def _within(instance: Instance, mask: Mask) -> Instance:
    """A scan's regions may have cut a moving thing's pixels from the mask."""
    if not instance.moving:
        return instance
    height, width = instance.crop.shape
    crop = instance.crop & (
        mask[instance.top : instance.top + height, instance.left : instance.left + width] > 0
    )
    return instance._replace(crop=crop, moving=bool(crop.any()))
