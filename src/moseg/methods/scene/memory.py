"""The remembered scene, and what it may learn from each frame."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from moseg.arrays import Floats, Image, size_of
from moseg.methods.scene.grid import CELL, deviation, to_cells

MEMORY = 6.0  # seconds over which the scene forgets
GHOST_MEMORY = 0.3  # the same, where it holds an object that has left
FIRST_SPREAD = 3.0  # grey levels
YOUNG = 0.12
LEAK = 0.0


@dataclass
class Memory:
    colours: Floats  # the background; finer than bytes, so that slow learning is not rounded away
    spread: Floats  # for each cell: how far frames usually are from it, in grey levels
    age: Floats  # for each cell: seconds for which it has been seen clear
    rest: Floats  # for each cell: seconds for which foreground has stood still on it
    background: Image = field(init=False)

    def __post_init__(self) -> None:
        self.background = cv2.convertScaleAbs(self.colours)

    @classmethod
    def of(cls, image: Image) -> "Memory":
        cells = np.zeros((image.shape[0] // CELL, image.shape[1] // CELL), np.float32)
        return cls(image.astype(np.float32), cells + FIRST_SPREAD, cells + YOUNG, cells)

    def learn(self, now: Image, clear: Floats, ghost: Floats, seconds: float, memory: float = MEMORY) -> None:
        """Move toward a frame that stands for `seconds` of video, in the cells that are `clear`."""
        self.age += clear * seconds
        step = np.minimum(seconds / np.minimum(self.age, memory), 1)
        self.spread += (
            (clear + LEAK * (1 - clear))
            * step
            * (cv2.blur(deviation(now, self.background), (3, 3)) - self.spread)
        )
        self.blend(now, clear * np.minimum(step + (ghost > 0) * np.float32(seconds / GHOST_MEMORY), 1))

    def blend(self, now: Image, share: Floats) -> None:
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
        if np.abs(gain - 1).max() > 0.04:
            self.colours = np.minimum(self.colours * cv2.resize(gain, size_of(now)), 255)
            self.background = cv2.convertScaleAbs(self.colours)
