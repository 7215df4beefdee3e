"""The remembered scene, and what it may learn from each frame."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from moseg.arrays import Floats, Image, size_of
from moseg.methods.scene import camera
from moseg.methods.scene.grid import CELL, to_cells

MEMORY = 6.0  # seconds over which the scene forgets
FIRST_SPREAD = 3.0  # grey levels
NEW = 0.12  # seconds that a first sight counts for
RELIGHT_STEP = 0.04  # a smaller change of light is left to ordinary learning


@dataclass
class Memory:
    colours: Floats  # the background; finer than bytes, so that slow learning is not rounded away
    spread: Floats  # for each cell: how far frames usually are from it, in grey levels
    age: Floats  # for each cell: seconds for which it has been seen
    rest: Floats  # for each cell: seconds for which foreground has stood on it
    background: Image = field(init=False)

    def __post_init__(self) -> None:
        self.background = cv2.convertScaleAbs(self.colours)

    @classmethod
    def of(cls, image: Image) -> "Memory":
        cells = np.zeros((image.shape[0] // CELL, image.shape[1] // CELL), np.float32)
        return cls(image.astype(np.float32), cells + FIRST_SPREAD, cells + NEW, cells)

    def moved(self, pose: Floats, now: Image) -> "Memory":
        """Return the scene as a camera sees it after moving; what has come into view is taken from `now`."""
        new = Memory.of(now)
        return Memory(
            np.clip(camera.warp(self.colours, pose, new.colours, flags=cv2.INTER_CUBIC), 0, 255),
            camera.warp(self.spread, pose, self.spread, CELL),
            camera.warp(self.age, pose, new.age, CELL),
            camera.warp(self.rest, pose, new.rest, CELL),
        )

    def blend(self, now: Image, share: Floats) -> None:
        """Move each cell of the background toward the frame, by its share."""
        share = cv2.resize(share, size_of(now))
        self.colours = cv2.blendLinear(self.colours, now.astype(np.float32), 1 - share, share)
        self.background = cv2.convertScaleAbs(self.colours)

    def relight(self, now: Image, clear: Floats) -> None:
        """Follow broad changes of light, also behind the foreground, where nothing can be learnt."""
        weight = cv2.merge([clear] * 3)
        lit, known = (
            cv2.GaussianBlur(to_cells((to_cells(image) + np.float32(8)) * weight), (0, 0), 2.5) + 0.5
            for image in (now, self.background)
        )
        gain = lit / known
        if np.abs(gain - 1).max() > RELIGHT_STEP:
            self.colours = np.minimum(self.colours * cv2.resize(gain, size_of(now)), 255)
            self.background = cv2.convertScaleAbs(self.colours)
