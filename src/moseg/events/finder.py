"""Decides which tracks are real, and joins their times into events."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from moseg.arrays import Floats
from moseg.events.settings import ScanSettings
from moseg.objects import Objects
from moseg.objects.tracker import PATIENCE

# In seconds.
PROOF = 0.2  # for which a track must last to count
LONGEST_DOUBT = 2.0  # an event starts when its track did, but no longer than this before it counted
AFTER_FLASH = 1.0  # no new track counts for this long after the whole picture has changed

SURE = 0.9  # the confidence that a track must reach
STRAIGHT = 0.6  # how far it got, over how far it went; insects dart about


class Part(NamedTuple):
    """A stretch of one file, in seconds from that file's start."""

    source: str
    start: float
    end: float


@dataclass(eq=False)
class Event:
    """A stretch of time in which something moved. Times are in seconds from the start of `source`."""

    source: str
    start: float
    end: float
    objects: int = 0
    """How many tracks took part."""
    box: tuple[int, ...] = ()
    """Left, top, right and bottom around all that moved."""
    confidence: float = 0
    parts: list[Part] = field(default_factory=list)
    """The files that it spans: more than one only if they were joined."""
    clips: list[str] = field(default_factory=list)
    """Its clip, if clips were asked for; several if the source's format changed during it."""
    clip_offset: float = 0
    """How far into its clip it starts."""


@dataclass
class _Record:
    start: float
    seen: float
    origin: Floats
    centre: Floats
    path: float = 0
    sightings: int = 0
    confidence: float = 0
    counts: bool = False
    event: Event | None = None


class Finder:
    def __init__(self, source: str, settings: ScanSettings):
        self.event: Event | None = None  # under way, or still open to being merged with what comes
        self.following = False  # whether the last look saw an object that counts
        self.doubting = False  # or a new one that may
        self.counted: list[int] = []  # the rows of those that count
        self._source, self._settings = source, settings
        self._records: dict[int, _Record] = {}
        self._flashed = -math.inf

    @property
    def long_enough(self) -> bool:
        return (
            self.event is not None and self.event.end - self.event.start >= self._settings.min_duration - 1e-6
        )

    def flash(self, time: float) -> None:
        self._flashed = time

    def see(self, objects: Objects, time: float, step: float, unseen: float) -> None:
        """Take one frame's objects. `step` is the time between frames; `unseen` passed unwatched."""
        self.counted, self.doubting = [], False
        for row, (box, area, confidence, track) in enumerate(
            zip(
                objects.xyxy,
                objects.area,
                objects.confidence.tolist(),
                objects.tracker_id.tolist(),
                strict=True,
            )
        ):
            if area < self._settings.min_area:
                continue
            centre = (box[:2] + box[2:]) / 2
            record = self._records.setdefault(track, _Record(time - unseen / 2, time, centre, centre))
            record.path += math.dist(centre, record.centre)
            record.centre, record.seen, record.sightings = centre, time, record.sightings + 1
            record.confidence = max(record.confidence, confidence)
            record.counts = record.counts or self._proven(record, math.dist(box[:2], box[2:]), step)
            if record.counts:
                self._extend(record, box, time, step)
                self.counted.append(row)
            self.doubting |= not record.counts and time - record.start < PROOF + AFTER_FLASH
        if self.following and not self.counted and self.event:
            self.event.end += unseen / 2  # it left at some time between the two looks
        self.following = bool(self.counted)
        self._records = {track: r for track, r in self._records.items() if time - r.seen <= PATIENCE}

    def _proven(self, record: _Record, size: float, step: float) -> bool:
        proof = min(PROOF, self._settings.min_duration)
        lasted = record.seen - record.start + step >= proof - 1e-6 and record.sightings >= min(
            3, proof / step - 1e-6
        )
        direct = record.path < size / 2 or math.dist(record.origin, record.centre) >= STRAIGHT * record.path
        settled = record.seen - self._flashed >= AFTER_FLASH or record.start < self._flashed - 2 * step
        return (
            lasted
            and settled
            and record.confidence >= SURE
            and (direct or record.seen - record.start > LONGEST_DOUBT)
        )

    def _extend(self, record: _Record, box: Floats, time: float, step: float) -> None:
        start = max(record.start, time - max(LONGEST_DOUBT, step), self._settings.start)
        event = self.event = self.event or Event(self._source, start, time)
        corners = np.array([box, event.box or box], int)
        event.box = (*corners[:, :2].min(0).tolist(), *corners[:, 2:].max(0).tolist())
        event.end, event.confidence = time + step, max(event.confidence, record.confidence)
        event.objects += record.event is not event
        record.event = event

    def expire(self, time: float) -> None:
        """Let go of the event if nothing from `time` on could extend it."""
        if self.event and not self.following:
            limit = self.event.end + self._settings.merge
            pending = self.doubting and any(not r.counts and r.start <= limit for r in self._records.values())
            if time > limit + pending * LONGEST_DOUBT:
                self.event = None

    def finish(self, end: float) -> None:
        if self.event:
            self.event.end = end if self.following else min(self.event.end, end)
        self.event = None
