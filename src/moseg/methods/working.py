"""Frames at the size at which the methods work."""

import cv2
import numpy as np

from moseg.arrays import Image, Size

STRIDE = 32  # the networks halve their input five times
FEWEST_PIXELS = 320 * 256
MOST_PIXELS = 576 * 320
SHRINK = 3  # within those bounds a side shrinks no more than this, so far objects stay visible


def working_size(size: Size, most: int = MOST_PIXELS) -> Size:
    """Return the size at which a method sees frames of the given size."""
    width, height = size
    pixels = min(max(width * height / SHRINK**2, FEWEST_PIXELS), most)
    scale = (pixels / (width * height)) ** 0.5 / STRIDE
    return max(round(width * scale), 1) * STRIDE, max(round(height * scale), 1) * STRIDE


def shrink(image: Image, size: Size) -> Image:
    """Return a copy at the working size."""
    # Halving is far faster than a general area filter.
    while image.shape[1] > 1.5 * size[0] and image.shape[0] > 1.5 * size[1]:
        image = halve(image)
    return cv2.resize(image, size)


def halve(image: Image) -> Image:
    """Return the mean of each 2x2 block."""
    even = image[: image.shape[0] & ~1, : image.shape[1] & ~1]
    return cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def is_blank(image: Image) -> bool:
    """Tell whether an image is all one colour, as when a signal drops out."""
    for pixels in (np.ascontiguousarray(image[::32, ::32]), image):  # a few settle it for nearly every image
        if any(np.ptp(channel) > 4 for channel in cv2.split(pixels)):
            return False
    return True
