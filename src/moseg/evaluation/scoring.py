"""Scoring one video, from a method or from stored masks."""

import heapq
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import cv2

from moseg.arrays import Image, Mask, size_of
from moseg.data.labelled import LabelledVideo, match_files
from moseg.errors import DamageWarning, MosegError
from moseg.evaluation.metrics import Counts
from moseg.images import read_image
from moseg.segmentation import Segmentation

T = TypeVar("T")


@dataclass(frozen=True, order=True)
class Miss:
    """One of a video's worst frames."""

    errors: int
    index: int
    mask: Mask = field(compare=False)
    labels: Mask = field(compare=False)


@dataclass(frozen=True)
class Score:
    video: LabelledVideo
    frames: int  # that were scored
    counts: Counts
    worst: list[Miss]


def score(video: LabelledVideo, masks: Iterable[Mask | Path | None], keep: int = 0) -> Score:
    """Sum the counts over a video, given a mask, its file or None for each frame; keep the worst frames."""
    total, frames = Counts(), 0
    worst: list[Miss] = []
    for index, (given, labels) in enumerate(_paired(video, masks)):
        if labels is None:
            continue
        if given is None:
            raise MosegError(f"{video.name}: there is no mask for frame {video.numbers[index]}")
        mask = _read_mask(given) if isinstance(given, Path) else given
        if mask.shape != labels.shape:
            name = given if isinstance(given, Path) else video.input
            raise MosegError(
                "{}: is {}x{}, but its ground truth is {}x{}".format(name, *size_of(mask), *size_of(labels))
            )
        counts = Counts.of(mask, labels)
        total, frames = total + counts, frames + (counts != Counts())
        if keep and counts.fp + counts.fn:
            worst = heapq.nlargest(keep, [*worst, Miss(counts.fp + counts.fn, index, mask, labels)])
    if not frames:
        raise MosegError(f"{video.truth}: has no labelled pixel in the frames to be scored")
    return Score(video, frames, total, worst)


def _paired(video: LabelledVideo, masks: Iterable[T]) -> Iterator[tuple[T, Mask | None]]:
    remaining = iter(masks)
    for labels in video.labels():
        try:
            yield next(remaining), labels
        except StopIteration:
            raise MosegError(f"{video.truth}: has more frames than the input") from None
    for _ in remaining:
        raise MosegError(f"{video.truth}: has fewer frames than the input")


def computed_masks(run: Segmentation) -> Iterator[Mask]:
    """Yield a run's masks. Damage is an error here: after it, masks and labels would be out of step."""
    with run, warnings.catch_warnings(action="ignore", category=DamageWarning):
        for frame in run:
            if run.gaps:
                break
            yield frame.mask
    if run.gaps:
        raise MosegError(f"{run.source.name}: lost {run.gaps[0]}")


def stored_masks(video: LabelledVideo, results: Path, only_video: bool) -> list[Path | None]:
    """Return the file of each frame's mask, from a folder laid out as CDnet's results, or by video."""
    places = [results / video.category / video.name, results / video.name] + [results] * only_video
    folder = next((place for place in places if place.is_dir()), None)
    if folder is None:
        raise MosegError(f"{places[0]}: no such folder of masks")
    return match_files(folder, video.numbers)


def _read_mask(file: Path) -> Image:
    mask = read_image(file, cv2.IMREAD_GRAYSCALE)
    # Masks come as 0 and 255 or as 0 and 1; OpenCV's 127 is a shadow.
    return mask if mask.max() == 1 else cv2.threshold(mask, 127, 255, cv2.THRESH_BINARY)[1]
