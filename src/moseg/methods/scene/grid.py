"""Measures on the coarse grid of the scene method."""

import cv2
import numpy as np

from moseg.arrays import Floats, Image

CELL = 4  # pixels along each side of a cell of the coarse grid


def to_cells(array: Floats) -> Floats:
    """Average over each cell."""
    # Two halvings take OpenCV's vectorised path; one reduction by four does not.
    for _ in range(2):
        array = cv2.resize(array, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return array


def deviation(image: Image, background: Image) -> Floats:
    """Return the mean absolute difference in each cell, in grey levels."""
    cells = to_cells(cv2.absdiff(image, background)).astype(np.float32)
    return cv2.transform(cells, np.full((1, 3), 1 / 3))


def edges(image: Image) -> Floats:
    """Return the strength of the edges in each cell, in grey levels."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    return to_cells(cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3)))).astype(np.float32)


def probability(logits: Floats) -> Floats:
    result: Floats = 1 / (1 + np.exp(np.minimum(-logits, 30)))
    return result


def clear_of(foreground: Floats) -> Floats:
    """Return for each cell how sure it is that no foreground is in it or beside it, from half-size logits."""
    return probability(-cv2.dilate(foreground, _MARGIN, anchor=(2, 2))[::2, ::2]) ** 3


_MARGIN = np.ones((6, 6), np.uint8)
