"""What the pretrained detectors share."""

import threading
from abc import abstractmethod

import torch
from torch import Tensor
from torch.nn.functional import interpolate
from torchvision.ops import nms  # type: ignore[import-untyped]

from moseg.arrays import Image, Size, size_of
from moseg.methods.base import MethodSettings
from moseg.methods.devices import torch_device
from moseg.methods.graphimos import cache
from moseg.methods.graphimos.classes import CLASSES
from moseg.methods.graphimos.instances import Instances
from moseg.methods.graphimos.proposals.base import Proposer
from moseg.methods.working import shrink, working_size
from moseg.video import Source

LEAST_SCORE = 0.4
SAME = 0.7  # the overlap at which two boxes are one object, whatever their classes
SHORTER, LONGER = 480, 854  # a detector's frames have sides of at most these

_turn = threading.Lock()  # a process's cameras share one copy of each network


class Detector(Proposer):
    """Sees each frame alone, and slowly. So what it finds in a file, though not in a stream, is cached."""

    def __init__(self, settings: MethodSettings):
        super().__init__(settings)
        self.device = torch_device(settings.device)
        self._cached = False

    @abstractmethod
    def detect(self, rgb: Tensor, size: Size) -> Instances:
        """`rgb` is 1 x 3 x height x width, from 0 to 1; the masks are to be of the given size."""

    def start(self, image: Image) -> None:
        self._cached = False

    def bootstrap(self, source: Source, first: Image) -> None:
        self._cached = True

    def propose(self, image: Image, time: float, rate: float | None) -> Instances:
        size, (width, height) = working_size(size_of(image)), size_of(image)
        scale = min(SHORTER / min(width, height), LONGER / max(width, height))
        image = shrink(image, (max(round(width * scale), 32), max(round(height * scale), 32)))
        key = cache.key_of(type(self).__name__, str((size, image.shape)), image.tobytes())
        stored = cache.load(key) if self._cached else None
        self.from_cache = bool(stored)
        if stored:
            return Instances.unpacked(stored)
        with _turn, torch.inference_mode():
            found = self.detect(
                torch.from_numpy(image).to(self.device).flip(2)[None].permute(0, 3, 1, 2) / 255, size
            )
        if self._cached:
            cache.store(key, found.packed())
        return found


def worth_keeping(boxes: Tensor, names: list[str], scores: Tensor) -> list[int]:
    """Return the rows of the likely boxes of things that can move, one for each thing."""
    rows = [row for row, name in enumerate(names) if name in CLASSES and scores[row] >= LEAST_SCORE]
    return [rows[index] for index in nms(boxes[rows], scores[rows], SAME).tolist()]


def resized(maps: Tensor, size: Size) -> Tensor:
    """Return a batch of maps at another size."""
    larger: Tensor = interpolate(maps, size[::-1], mode="bilinear", antialias=True)
    return larger
