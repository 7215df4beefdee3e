"""The interface that every method implements."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from moseg.arrays import Floats, Image, Mask, Size
from moseg.video import Source

State: TypeAlias = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Settings:
    """What the user chose; None leaves it to the method."""

    weights: Path | None = None
    absorb: float | None = None
    threads: int | None = None  # for a network; left to itself it takes every core

    @classmethod
    def of(cls, weights: str | os.PathLike[str] | None, absorb: float | None) -> "Settings":
        return cls(None if weights is None else Path(weights), absorb)


class Method(ABC):
    """Follows one camera. Images are checked BGR arrays of one size, and times increase."""

    def __init__(self, settings: Settings):
        """Check the settings and load any weights, so that a mistake is reported before work starts."""
        self.settings = settings

    @abstractmethod
    def start(self, image: Image) -> None:
        """Forget everything, and take this image as the scene."""

    def survey(self, source: Source, first: Image) -> None:
        """Like `start`, with leave to read ahead in the source whose first image this is."""
        self.start(first)

    @abstractmethod
    def apply(self, image: Image, time: float, rate: float | None) -> Mask:
        """Return the image's mask. `rate` is the share of it to learn: 0 for none, None for automatic."""

    def confidence(self, boxes: Floats) -> Floats:
        """Return how sure it is, from 0 to 1, of what the latest mask has in each box."""
        return np.ones(len(boxes), np.float32)

    @abstractmethod
    def background(self) -> Image:
        """Return the scene without what moves, at the size of the images."""

    @abstractmethod
    def state(self) -> State:
        """Return what `restore` needs."""

    @abstractmethod
    def restore(self, state: State, size: Size) -> None:
        """Take up a saved scene. Raises KeyError or ValueError if it is not this method's."""
