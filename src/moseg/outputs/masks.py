"""Masks as numbered PNG files, named as CDnet names them."""

import re
from pathlib import Path

import cv2

from moseg.arrays import Mask
from moseg.outputs.files import write_image

is_mask_name = re.compile(r"bin\d{6,}\.png").fullmatch

# A mask is long runs of one value, so PNG's filters and its search for repeats are wasted on it.
_FAST = (
    *(cv2.IMWRITE_PNG_COMPRESSION, 1),
    *(cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_RLE),
    *(cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE),
)


def write_mask(folder: Path, index: int, mask: Mask) -> None:
    write_image(folder / f"bin{index + 1:06d}.png", mask, _FAST)
