"""Batches of composites. A seed and a step decide a batch, so a resumed run sees what a whole one would."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from moseg.data.composites import Composite, compose
from moseg.data.stills import Stills

ECHO = 16  # steps until a composite is shown again, mirrored: making one costs as much as learning from it


class Batches(Dataset[list[Tensor]]):
    def __init__(self, stills: Stills, size: int, seed: int):
        self.stills, self.size, self.seed = stills, size, seed
        self._unechoed: dict[int, list[Composite]] = {}

    def __getitem__(self, step: int) -> list[Tensor]:
        fresh = self._unechoed[step + ECHO] = self._compose(step + ECHO)
        echoed = self._unechoed.pop(step, None) or self._compose(step)
        self._unechoed = {key: kept for key, kept in self._unechoed.items() if key > step}
        mirrored = [Composite(*(cv2.flip(part, 1) for part in sample)) for sample in echoed]
        return stack((fresh + mirrored)[: self.size])

    def _compose(self, step: int) -> list[Composite]:
        rng = np.random.default_rng([self.seed, 0, step])
        return [compose(self.stills, rng) for _ in range((self.size + 1) // 2)]


def check_batches(stills: Stills, count: int, size: int) -> list[list[Tensor]]:
    """Return composites that no seed trains on, the same for every run."""
    rng = np.random.default_rng([0, 1, 0])
    return [stack([compose(stills, rng) for _ in range(size)]) for _ in range(count)]


def stack(samples: list[Composite]) -> list[Tensor]:
    return [torch.from_numpy(np.stack(parts)) for parts in zip(*samples, strict=True)]
