"""Scanning one source for tracks."""

import math
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import NamedTuple

from moseg.arrays import Image
from moseg.errors import MosegError, PastTheEnd
from moseg.events import creep
from moseg.events.confirmation import TrackConfirmer
from moseg.events.creep import CreepDetector
from moseg.events.grouping import UNKNOWN
from moseg.events.models import ScanModels
from moseg.events.quick import quick_feed
from moseg.events.scheduler import FOLLOWING, FrameScheduler
from moseg.events.settings import DetectionSettings
from moseg.events.updates import Finished, FirstView, SampledSpan, Settled, Update
from moseg.methods.base import ABSORB
from moseg.objects import find_objects
from moseg.objects.tracker import Tracker
from moseg.threads import prefetch
from moseg.video import Gap, Source
from moseg.video.source import DEFAULT_FPS, LazyFrame, Pause

WARM_UP = 3.0  # seconds before the start of a time range, in which the scene is learnt
SETTLING = 20.0  # seconds
LONGEST_FRAME = 1.0  # seconds that one frame may stand for
PREFETCH = 12  # frames; about as many as are decoded during one inference


def memory_of(settings: DetectionSettings) -> float:
    """Return the warm-up after which a scan finds the same tracks as one that began earlier."""
    return (settings.absorb or ABSORB) + SETTLING


class _Watch(NamedTuple):
    """The parts of a scan that begin with a frame."""

    scheduler: FrameScheduler
    creep: CreepDetector
    damaged: bool  # whether that frame was


class Scanner:
    """Finds the tracks in the whole picture, from `settings.start` to `settings.end`.

    It first watches the `warm_up` seconds before the start, and reports nothing from them.
    """

    def __init__(
        self, source: Source, settings: DetectionSettings, models: ScanModels, warm_up: float = WARM_UP
    ):
        if settings.quick and not source.rereadable:
            raise MosegError(f"{source.name}: cannot be read twice, as a quick scan needs")
        self._source, self._settings, self._method = source, settings, models.method
        self._first = settings.start - warm_up
        self._confirmer = TrackConfirmer(settings.start, source.rereadable, models.new_labeller(source.live))
        self._tracker = Tracker()
        self._watch: _Watch | None = None
        self._gaps: list[Gap] = []
        self._time, self._step = -math.inf, 1 / DEFAULT_FPS  # of the latest frame, and since the one before
        self._settled = -math.inf

    def updates(self) -> Generator[Update, None, None]:
        """Read the source, and yield what is found. Raises `PastTheEnd` if it ends before the start."""
        settings, source = self._settings, self._source
        feed: Generator[LazyFrame | Pause | SampledSpan, None, None]
        if settings.quick:
            feed = quick_feed(source, self._method, self._gaps, self._first, settings.end)
        else:
            feed = source.feed(self._gaps, self._first, settings.end)
        with closing(feed), closing(feed if source.live else prefetch(feed, PREFETCH)) as items:
            for item in items:
                if isinstance(item, Pause):
                    yield from self._end_tracks()
                    yield Pause(max(self._time + self._step, 0))
                    yield Settled(item.time)
                elif isinstance(item, SampledSpan):
                    if item.end > settings.start:
                        yield item._replace(start=max(item.start, settings.start))
                else:
                    yield item
                    yield from self._take(item)
        end = min(self._time + self._step, settings.end)
        yield from self._new_gaps()
        if end <= settings.start:
            cause = f"ends at {end:.2f} s, before the start of the scan" if end > 0 else "holds no frames"
            raise PastTheEnd(f"{source.name}: {cause}")
        yield from self._end_tracks(end)
        yield Finished(end)

    def _take(self, frame: LazyFrame) -> Iterator[Update]:
        hole = frame.time - self._time
        if hole > LONGEST_FRAME and self._gaps:  # what was followed is not known to have stayed
            yield from self._end_tracks()
        elif hole < math.inf:
            self._step = min(hole, LONGEST_FRAME)
        self._time = frame.time
        yield from self._new_gaps()
        if frame.time < self._first:
            return
        # A scene that was made of smeared pictures would hide what moves in the sound ones after them.
        if self._watch is None or (self._watch.damaged and not frame.damaged):
            image = frame.load()
            if self._watch is None:
                yield FirstView(image)
            self._watch = self._begin(frame, image)
        unseen = min(max(frame.time - self._watch.scheduler.checked - self._step, 0), FOLLOWING)
        if self._watch.scheduler.wants(frame):
            yield from self._infer(self._watch, frame.load(), frame, unseen)

    def _begin(self, frame: LazyFrame, image: Image) -> _Watch:
        self._method.start(image)
        label = UNKNOWN if self._settings.label else None
        slow = CreepDetector(self._method, self._confirmer.ids, label)
        return _Watch(FrameScheduler(frame, self._settings.every_frame), slow, frame.damaged)

    def _infer(self, watch: _Watch, image: Image, frame: LazyFrame, unseen: float) -> Iterator[Update]:
        method, confirmer, time = self._method, self._confirmer, frame.time
        mask = method.apply(image, time, 0 if frame.damaged else None)
        objects = find_objects(mask, time, method, self._tracker)
        yield from confirmer.see(
            image, method.shrunk(image), objects, time, self._step, unseen, method.camera_moves()
        )
        watch.scheduler.plan(time, confirmer.in_view(), method.camera_moves())
        yield from confirmer.expire(time)
        if watch.creep.is_due(time) and not frame.damaged:
            earliest = max(self._settled, self._settings.start)
            yield from watch.creep.see(image, time, earliest, confirmer.followed_boxes())
        # A live source's events cannot wait for a very slow mover, whose own event then starts late.
        self._settled = min(confirmer.settled(time), watch.creep.settled(time))
        if self._source.rereadable:
            self._settled = min(self._settled, time - creep.SPAN)
        yield Settled(self._settled)

    def _end_tracks(self, end: float | None = None) -> Iterator[Update]:
        yield from self._confirmer.end_all(end)
        if self._watch:
            yield from self._watch.creep.end_all(self._time + self._step if end is None else end)

    def _new_gaps(self) -> Iterator[Gap]:
        while self._gaps:
            gap = self._gaps.pop(0)
            if gap.end >= self._settings.start and gap.start <= self._settings.end:
                yield gap
