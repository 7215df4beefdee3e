"""Measures on the coarse grid of the scene method."""

from typing import NamedTuple

import cv2
import numpy as np

from moseg.arrays import Floats, Image, Mask, Size
from moseg.methods.working import halve

CELL = 4  # pixels along each side of a cell of the coarse grid


class CellBox(NamedTuple):
    """A rectangle of cells."""

    left: int
    top: int
    width: int
    height: int

    @property
    def right(self) -> int:
        """The first column beyond it."""
        return self.left + self.width

    @property
    def bottom(self) -> int:
        """The first row beyond it."""
        return self.top + self.height

    def slices(self, scale: int) -> tuple[slice, slice]:
        """Return its part of an array that has `scale` elements along the side of a cell."""
        left, top, width, height = self
        return slice(top * scale, (top + height) * scale), slice(left * scale, (left + width) * scale)

    def window(self, size: Size, frame: Size) -> "CellBox":
        """Return a box of the given size around this one, within the frame."""
        left = min(max(self.left - (size[0] - self.width) // 2, 0), frame[0] - size[0])
        top = min(max(self.top - (size[1] - self.height) // 2, 0), frame[1] - size[1])
        return CellBox(left, top, *size)


def boxes_of(cells: Mask) -> list[CellBox]:
    """Return a box around each connected group of the cells that are not 0."""
    outlines, _ = cv2.findContours(cells, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [CellBox(*cv2.boundingRect(outline)) for outline in outlines]


def cell_peaks(half: Floats) -> Floats:
    """Return the highest value in each cell, from an array at half the working size."""
    return cv2.dilate(half, _PAIR, anchor=(0, 0))[::2, ::2]


def half_grey(image: Image) -> Image:
    """Return a BGR image at half its size, in grey."""
    return halve(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))


def peak_deviation(image: Image, background: Image) -> Floats:
    """Return the largest difference of any quarter of each cell. A mean would hide the smallest things."""
    return cell_peaks(half_grey(cv2.absdiff(image, background)))


def to_cells(array: Floats) -> Floats:
    """Average over each cell."""
    # Two halvings take OpenCV's vectorised path; one reduction by four does not.
    return halve(halve(array))


def deviation(image: Image, background: Image) -> Floats:
    """Return the mean absolute difference in each cell, in grey levels."""
    cells = to_cells(cv2.absdiff(image, background)).astype(np.float32)
    return cv2.transform(cells, np.full((1, 3), 1 / 3))


def is_still(motion: Floats, spread: Floats) -> Floats:
    """Return the cells whose deviation from an earlier frame is no more than usual."""
    still: Floats = motion < spread * 1.5 + 3
    return still


def edges(image: Image) -> Floats:
    """Return the strength of the edges in each cell, in grey levels."""
    steps = cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((3, 3)))  # in colour, so that a hue's counts
    return to_cells(cv2.cvtColor(steps, cv2.COLOR_BGR2GRAY)).astype(np.float32)


def probability(logits: Floats) -> Floats:
    """Return the sigmoid of the logits."""
    result: Floats = 1 / (1 + np.exp(np.minimum(-logits, 30)))
    return result


def clear_of(foreground: Floats) -> Floats:
    """Return for each cell how sure it is that no foreground is in it or beside it, from half-size logits."""
    return probability(-cv2.dilate(foreground, _MARGIN, anchor=(2, 2))[::2, ::2]) ** 3


_PAIR = np.ones((2, 2), np.uint8)
_MARGIN = np.ones((6, 6), np.uint8)
