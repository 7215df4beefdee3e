"""Segmenting a whole source."""

import os
import warnings
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from typing import Self

from moseg import methods
from moseg.arrays import Floats, Image, Mask
from moseg.errors import DamageWarning, MosegError
from moseg.methods.base import Method, MethodSettings, Starter
from moseg.methods.logits import Logits
from moseg.objects import Objects, find_objects
from moseg.objects.tracker import Tracker
from moseg.threads import prefetch
from moseg.video import Gap, Input, Source, TimedFrame, open_source


@dataclass(frozen=True, eq=False)
class Frame:
    """One frame of a video, with what moves in it.

    Example:
        for frame in moseg.segment("door.mp4"):
            print(frame.time, frame.mask.any(), frame.objects.xyxy)
    """

    index: int
    """Counts the frames that were read, from 0."""
    time: float
    """Seconds from the start of the video, by its own timestamps."""
    image: Image = field(repr=False)
    """uint8 BGR, upright."""
    mask: Mask = field(repr=False)
    """uint8, of the image's height and width: 255 where something moves, 0 elsewhere."""
    objects: Objects
    """The connected parts of the mask, or what `graphimos` found, with ids that last."""
    logits: Logits = field(repr=False)

    @property
    def probability(self) -> Floats:
        """float32 from 0 to 1, for each pixel. The mask is where it is above 0.5."""
        return self.logits.probability()


class Segmentation(Iterator[Frame]):
    """The frames of one run, computed as they are asked for.

    Example:
        with moseg.segment("door.mp4") as run:
            masks = [frame.mask for frame in run]
        print(run.gaps, run.background.shape)
    """

    def __init__(self, source: Source, method: Method, live: bool, warns: bool = True, tracks: bool = True):
        """Without `tracks`, frames have no objects, which saves time where only masks are wanted."""
        self.source = source
        self.gaps: list[Gap] = []
        """The stretches that could not be read, so far."""
        self._method = method
        self._started = False
        tracker = Tracker() if tracks else None
        self._frames = _run(source, method, live, tracker, self.gaps, _warn if warns else lambda *_: None)

    def __next__(self) -> Frame:
        frame = next(self._frames)
        self._started = True
        return frame

    @property
    def background(self) -> Image | None:
        """The scene without what moves, as of the latest frame; None before the first."""
        return self._method.background() if self._started else None

    def close(self) -> None:
        """Stop early, and release the source."""
        self._frames.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def segment(
    source: Input,
    *,
    method: str = methods.DEFAULT,
    live: bool = False,
    fps: float | None = None,
    weights: str | os.PathLike[str] | None = None,
    absorb: float | None = None,
    proposals: str | None = None,
    device: str | None = None,
) -> Segmentation:
    """Return a lazy iterator of `Frame`s for a video file, a folder of frames, a stream or BGR arrays.

    With `live`, and for streams and iterators, no mask depends on a later frame. `fps` times
    frames that carry no timestamps. The rest are as for `Segmenter`.

    Raises `MosegError` at once for a source or setting that cannot be used. Each stretch that cannot be read
    raises a `DamageWarning`, and is listed in the result's `gaps`.

    Example:
        for frame in moseg.segment("door.mp4"):
            print(frame.index, frame.time, frame.mask.mean())
    """
    return Segmentation(
        open_source(source, fps),
        methods.create(method, MethodSettings.of(weights, absorb=absorb, proposals=proposals, device=device)),
        live,
    )


def started_frames(method: Starter, source: Source, live: bool, gaps: list[Gap]) -> Iterator[TimedFrame]:
    """Yield a source's frames, having started the method on the first."""
    return (frame for frame, _ in _started(method, source, live, gaps))


def _started(
    method: Starter, source: Source, live: bool, gaps: list[Gap]
) -> Iterator[tuple[TimedFrame, bool]]:
    """Yield each frame and whether it is damaged. A scene that began from a damaged one begins again."""
    frames = ((TimedFrame(frame.time, frame.load()), frame.damaged) for frame in source.frames(gaps))
    started = smeared = False
    for frame, damaged in prefetch(frames) if source.rereadable else frames:
        if not started or (smeared and not damaged):
            if live or not source.rereadable:
                method.start(frame.image)
            else:
                method.bootstrap(source, frame.image)
            started, smeared = True, damaged
        yield frame, damaged
    if not started:
        raise MosegError(f"{source.name}: holds no frames")


def _run(
    source: Source,
    method: Method,
    live: bool,
    tracker: Tracker | None,
    gaps: list[Gap],
    warn: Callable[[Source, Gap], None],
) -> Generator[Frame, None, None]:
    warned = 0
    for index, ((time, image), damaged) in enumerate(_started(method, source, live, gaps)):
        while warned < len(gaps) and gaps[warned].end <= time:
            warn(source, gaps[warned])
            warned += 1
        mask = method.apply(image, time, 0 if damaged else None)
        objects = find_objects(mask, time, method, tracker) if tracker else Objects.none(mask.shape)
        yield Frame(index, time, image, mask, objects, method.logits)
    for gap in gaps[warned:]:
        warn(source, gap)


def _warn(source: Source, gap: Gap) -> None:
    warnings.warn(f"{source.name}: lost {gap}", DamageWarning, stacklevel=4)
