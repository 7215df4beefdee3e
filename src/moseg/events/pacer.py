"""Chooses the frames that the method looks at. An event's start needs close watching; its middle does not."""

import cv2
import numpy as np

from moseg.arrays import Image, Mask, size_of

# Seconds between looks: at a new object; at one that counts; at a picture in which nothing changes.
DOUBTING, FOLLOWING, IDLE = 0.035, 0.35, 2.0
GLANCE = 0.075  # seconds between checks of whether anything changes
WARM_UP = 1.0  # seconds at the start in which the method is shown every glance, to learn what is restless
CHANGE = 12  # grey levels
FLASH_SHARE = 0.4  # of the picture
THUMB = 240  # pixels along the longer side


class Pacer:
    def __init__(self, region: Mask | None, every_frame: bool, began: float):
        self.flashed = False  # whether much of the picture changed at the last look
        self._region, self._every_frame = region, every_frame
        self._looked = self.glanced = self._began = began
        self._thumb: Image | None = None

    def wants_glance(self, time: float, following: bool, doubting: bool) -> bool:
        wait = FOLLOWING if following else DOUBTING if doubting else GLANCE
        return self._every_frame or time - self.glanced >= wait

    def wants_look(self, image: Image, time: float, busy: bool) -> bool:
        """Glance at a frame. It is compared with the last one looked at, so slow changes add up."""
        self.glanced = time
        thumb = _thumb(image)
        changed = cv2.absdiff(thumb, thumb if self._thumb is None else self._thumb) > CHANGE
        self.flashed = (
            int(np.count_nonzero(changed)) > FLASH_SHARE * changed.size and time - self._looked < 2 * IDLE
        )
        if self._region is not None:
            if self._region.shape != thumb.shape:
                small = cv2.resize(self._region, size_of(thumb[..., 0]), interpolation=cv2.INTER_AREA)
                self._region = cv2.merge([cv2.dilate(small, np.ones((3, 3)))] * 3) > 0
            changed &= self._region
        due = self._every_frame or busy or time - self._looked >= IDLE or time - self._began < WARM_UP
        if not (due or changed.any()):
            return False
        self._looked, self._thumb = time, thumb
        return True


def _thumb(image: Image) -> Image:
    scale = min(THUMB / max(image.shape), 0.5)
    width, height = (max(round(side * scale), 1) for side in size_of(image))
    return cv2.resize(
        cv2.resize(image, (2 * width, 2 * height)), (width, height), interpolation=cv2.INTER_AREA
    )
