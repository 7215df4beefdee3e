"""Fine detail for the background image, which the scene itself holds only at the working size."""

import cv2
import numpy as np

from moseg.arrays import Image, size_of
from moseg.methods.scene.grid import deviation
from moseg.methods.working import shrink

MATCH = 8.0  # grey levels from the background, past which a cell's detail is not its own


def gather(plate: Image, image: Image, background: Image) -> None:
    """Copy into the full-size plate the cells of a frame that are nearer to the background than its own."""
    ours, theirs = (deviation(shrink(each, size_of(background)), background) for each in (plate, image))
    nearer = (cv2.blur(theirs - ours, (3, 3)) < 0).view(np.uint8)
    cv2.copyTo(image, cv2.resize(nearer, size_of(plate), interpolation=cv2.INTER_NEAREST), plate)


def sharpen(background: Image, plate: Image) -> Image:
    """Return the background at the plate's size, with the plate's detail where the two agree."""
    size, small = size_of(plate), shrink(plate, size_of(background))
    agreed = cv2.erode((deviation(small, background) < MATCH).astype(np.float32), np.ones((3, 3)))
    share = cv2.resize(agreed, size)
    corrected = cv2.add(
        plate, cv2.resize(cv2.subtract(background, small, dtype=cv2.CV_16S), size), dtype=cv2.CV_8U
    )
    return cv2.blendLinear(
        corrected, cv2.resize(background, size, interpolation=cv2.INTER_CUBIC), share, 1 - share
    )
