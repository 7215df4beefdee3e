"""Joins the times of proven tracks into events."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from moseg.arrays import Floats
from moseg.events.proof import AFTER_FLASH, LONGEST_DOUBT, PROOF, Evidence
from moseg.events.settings import ScanSettings
from moseg.objects import Objects
from moseg.objects.tracker import PATIENCE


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
    classes: list[str] = field(default_factory=list)
    """What was seen to move in it, if events were labelled."""
    parts: list[Part] = field(default_factory=list)
    """The files that it spans: more than one only if they were joined."""
    clips: list[str] = field(default_factory=list)
    """Its clip, if clips were asked for; several if the source's format changed during it."""
    clip_offset: float = 0
    """How far into its clip it starts."""
    previews: list[str] = field(default_factory=list)
    """For a report: each clip, or a copy of it that a browser can play."""
    thumbnail: str | None = None
    """For a report: its best frame."""


class Finder:
    def __init__(self, source: str, settings: ScanSettings):
        self.event: Event | None = None  # under way, or still open to being merged with what comes
        self.following = False  # whether the last look saw an object that counts
        self.doubting = False  # or a new one that may
        self.counted: list[int] = []  # the rows of those that count
        self._source, self._settings = source, settings
        self._tracks: dict[int, Evidence] = {}
        self._members: set[int] = set()  # the tracks that the event has counted
        self._flashed = self._ended = -math.inf

    @property
    def long_enough(self) -> bool:
        return (
            self.event is not None and self.event.end - self.event.start >= self._settings.min_duration - 1e-6
        )

    def flash(self, time: float) -> None:
        self._flashed = time

    def see(self, objects: Objects, time: float, step: float, unseen: float) -> None:
        """Take one frame's objects. `step` is the time between frames; `unseen` passed unwatched."""
        self.counted, self.doubting, followed = [], False, False
        for row in np.flatnonzero(objects.moving & (objects.area >= self._settings.min_area)).tolist():
            track, box = int(objects.tracker_id[row]), objects.xyxy[row]
            confidence = float(objects.confidence[row])
            evidence = self._tracks.setdefault(track, Evidence(time - unseen / 2, box))
            evidence.add(box, confidence, time)
            if (
                evidence.weigh(min(PROOF, self._settings.min_duration), step, self._flashed)
                and time >= self._settings.start
            ):
                start = max(evidence.start, time - LONGEST_DOUBT, self._settings.start)
                self._extend(track, start, time + step, box, confidence)
                self.counted.append(row)
            followed |= evidence.proven
            self.doubting |= not evidence.proven and time - evidence.born < PROOF + AFTER_FLASH
        if self.following and not self.counted and self.event:
            self.event.end += unseen / 2  # it left at some time between the two looks
        self.following = followed
        self._tracks = {track: e for track, e in self._tracks.items() if time - e.seen <= PATIENCE}
        self._members &= self._tracks.keys()

    def _extend(self, track: int, start: float, end: float, box: Floats, confidence: float) -> None:
        if self.event is None:
            self.event, self._members = Event(self._source, max(start, self._ended), end), set()
        event = self.event
        corners = np.array([box, event.box or box], int)
        event.box = (*corners[:, :2].min(0).tolist(), *corners[:, 2:].max(0).tolist())
        event.end, event.confidence = end, max(event.confidence, confidence)
        event.objects += track not in self._members
        self._members.add(track)

    def expire(self, time: float) -> None:
        """Let go of the event if nothing from `time` on could extend it."""
        if self.event and not self.following:
            limit = self.event.end + self._settings.merge
            pending = self.doubting and any(not e.proven and e.start <= limit for e in self._tracks.values())
            if time > limit + pending * LONGEST_DOUBT:
                self._ended, self.event = self.event.end, None

    def finish(self, end: float) -> None:
        if self.event:
            self.event.end = end if self.following else min(self.event.end, end)
        self.event = None
