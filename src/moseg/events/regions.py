"""The part of the picture that counts, in pixels of the upright frame."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from moseg.arrays import Floats, Mask, Size
from moseg.errors import MosegError

FARTHEST = 100_000  # pixels


@dataclass(frozen=True, eq=False)
class Region:
    name: str  # for messages
    corners: Floats
    excluded: bool

    @classmethod
    def of(cls, shape: Any, excluded: bool, place: str | None = None) -> "Region":
        """Take x, y, width, height, or three or more x, y pairs; as text, numbers or pairs."""
        name = place or f"{'exclude' if excluded else 'region'} {shape}"
        try:
            numbers = np.array(
                re.findall(r"[^\s,;/()\[\]]+", shape) if isinstance(shape, str) else shape, float
            ).ravel()
        except (ValueError, TypeError):
            raise MosegError(f"{name}: must be made of numbers") from None
        if len(numbers) % 2 or len(numbers) < 4:
            raise MosegError(f"{name}: must be x, y, width, height, or three or more x, y pairs")
        if not (np.abs(numbers) < FARTHEST).all() or (numbers % 1).any():
            raise MosegError(f"{name}: must be in whole pixels")
        if len(numbers) == 4:
            x, y, width, height = numbers
            if min(width, height) < 1:
                raise MosegError(f"{name}: has no area")
            right, bottom = x + width - 1, y + height - 1
            return cls(name, np.array([[x, y], [right, y], [right, bottom], [x, bottom]], np.int32), excluded)
        corners = numbers.reshape(-1, 2).astype(np.int32)
        if not cv2.contourArea(cv2.convexHull(corners)):
            raise MosegError(f"{name}: has no area")
        return cls(name, corners, excluded)


def read_regions(path: Path) -> list[Region]:
    """Read a shape from each line, as DVR-Scan writes them. A line may start with `exclude`."""
    regions = []
    for number, line in enumerate(path.read_text("utf-8-sig", errors="replace").splitlines(), 1):
        if text := line.partition("#")[0].strip().lower():
            regions.append(
                Region.of(text.removeprefix("exclude"), text.startswith("exclude"), f"{path}, line {number}")
            )
    if not regions:
        raise MosegError(f"{path}: holds no region")
    return regions


def region_mask(regions: Sequence[Region], size: Size, source: str) -> Mask | None:
    """Return 255 where movement counts, or None if it does everywhere."""
    if not regions:
        return None
    mask = np.full(size[::-1], 255 * all(region.excluded for region in regions), np.uint8)
    for region in sorted(regions, key=lambda region: region.excluded):
        if not cv2.fillPoly(np.zeros_like(mask), [region.corners], [1]).any():
            raise MosegError("{}: lies outside the {}x{} picture of {}".format(region.name, *size, source))
        cv2.fillPoly(mask, [region.corners], [0 if region.excluded else 255])
    if not mask.any():
        raise MosegError(f"exclude: leaves nothing of the picture of {source}")
    return mask
