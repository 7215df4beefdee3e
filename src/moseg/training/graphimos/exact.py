"""The true instances of a sequence from `moseg synth`, as proposals. They need no detector."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from moseg.arrays import Image, size_of
from moseg.data.labelled import LabelledVideo, match_files
from moseg.errors import MosegError
from moseg.images import read_image
from moseg.methods.base import UNKNOWN, MethodSettings
from moseg.methods.graphimos import proposals
from moseg.methods.graphimos.instances import Instances
from moseg.methods.graphimos.proposals.base import Proposer
from moseg.methods.working import working_size
from moseg.video import Source

EXACT = "exact"


def proposer_for(video: LabelledVideo | None, settings: MethodSettings) -> Proposer:
    """Like `proposals.create`, but a labelled video may have exact proposals too."""
    if video and settings.proposals == EXACT:
        return ExactInstances(video)
    return proposals.create(settings)


def instance_maps(video: LabelledVideo) -> list[Path]:
    """Return the file of each frame's ids."""
    folder = video.folder / "instances"
    if not folder.is_dir():
        raise MosegError(f"{folder}: no such folder; exact proposals need the instances of moseg synth")
    files = [file for file in match_files(folder, video.numbers) if file]
    if len(files) < len(video.numbers):
        raise MosegError(f"{folder}: has {len(files)} maps for {len(video.numbers)} frames")
    return files


class ExactInstances(Proposer):
    """Proposes each id of a frame's map."""

    def __init__(self, video: LabelledVideo):
        super().__init__(MethodSettings())
        self._files = instance_maps(video)
        self._coming: Iterator[Path]

    def start(self, image: Image) -> None:
        self._coming = iter(self._files)

    def bootstrap(self, source: Source, first: Image) -> None:
        self.start(first)

    def propose(self, image: Image, time: float, rate: float | None) -> Instances:
        ids = read_image(next(self._coming), cv2.IMREAD_GRAYSCALE)
        ids = cv2.resize(ids, working_size(size_of(image)), interpolation=cv2.INTER_NEAREST_EXACT)
        shown = np.unique(ids[ids > 0])
        return Instances.of(ids == shown[:, None, None], [UNKNOWN] * len(shown), np.ones(len(shown)))

    def skip(self, image: Image, time: float) -> None:
        next(self._coming)
