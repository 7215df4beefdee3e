"""The sizes at which the scene method works, and measures on its coarse grid."""

import cv2
import numpy as np

from moseg.arrays import Floats, Image, Size

CELL = 4  # pixels along each side of a cell of the coarse grid
STRIDE = 32  # the network halves its input five times
FEWEST_PIXELS = 320 * 256
MOST_PIXELS = 576 * 320
SHRINK = 3  # within those bounds a side shrinks no more than this, so far objects stay visible


def working_size(size: Size) -> Size:
    """Return the size at which the network sees frames of the given size."""
    width, height = size
    pixels = min(max(width * height / SHRINK**2, FEWEST_PIXELS), MOST_PIXELS)
    scale = (pixels / (width * height)) ** 0.5 / STRIDE
    return max(round(width * scale), 1) * STRIDE, max(round(height * scale), 1) * STRIDE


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


def is_blank(image: Image) -> bool:
    """Tell whether an image is all one colour, as when a signal drops out."""
    return bool(np.ptp(image[::32, ::32, 1]) <= 4 and np.ptp(image, (0, 1)).max() <= 4)


def shrink(image: Image, size: Size) -> Image:
    """Return a copy at the working size."""
    # As in `to_cells`, halving is far faster than a general area filter.
    while image.shape[1] > 1.5 * size[0] and image.shape[0] > 1.5 * size[1]:
        even = image[: image.shape[0] & ~1, : image.shape[1] & ~1]
        image = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size)


def probability(logits: Floats) -> Floats:
    result: Floats = 1 / (1 + np.exp(np.minimum(-logits, 30)))
    return result


def clear_of(foreground: Floats) -> Floats:
    """Return for each cell how sure it is that no foreground is in it or beside it, from half-size logits."""
    return probability(-cv2.dilate(foreground, _MARGIN, anchor=(2, 2))[::2, ::2]) ** 3


_MARGIN = np.ones((6, 6), np.uint8)
