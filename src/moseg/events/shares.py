"""One long file as several scans, and their events as those of one.

Each scan first watches for as long as a stopped object stays foreground, and looks a little past both ends of
its share. So what lies across a seam is seen from both sides, and can be joined.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from moseg.events.finder import Event, Part
from moseg.events.proof import LONGEST_DOUBT
from moseg.events.settings import ScanSettings
from moseg.methods.base import ABSORB

# In seconds.
LENGTH = 1800.0
SLACK = 1.0  # by which two scans may disagree on a time
SETTLING = 20.0

MOST = 16  # unless a length is given: each scan reads the packets before its own, though it decodes none
MOST_ASKED = 1000  # a damaged header may state any length


class Share(NamedTuple):
    start: float
    end: float

    def narrow(self, settings: ScanSettings) -> ScanSettings:
        margin = (
            SLACK
            + LONGEST_DOUBT
            + settings.min_duration
            + settings.merge
            + max(settings.before, settings.after)
        )
        return replace(
            settings, start=max(self.start - margin, settings.start), end=min(self.end + margin, settings.end)
        )

    def run_up(self, settings: ScanSettings) -> float:
        return (settings.absorb or ABSORB) + SETTLING

    def keeps(self, event: Event, wanted: bool) -> bool:
        """Whether an event across a seam is wanted is known only once it has been joined."""
        within = self.start + SLACK < event.start and event.end < self.end - SLACK
        return wanted if within else self.start - SLACK <= event.end and event.start <= self.end + SLACK


def shares_of(duration: float, settings: ScanSettings, length: float | None) -> list[Share]:
    """The plan does not depend on the number of workers, so neither do the results."""
    span = min(duration, settings.end) - settings.start
    count = min(round(span / length), MOST_ASKED) if length else min(round(span / LENGTH), MOST)
    seams = [settings.start + span * index / count for index in range(1, count)]
    return [Share(*ends) for ends in pairwise([-math.inf, *seams, math.inf])]


def join(events: Iterable[Event]) -> list[Event]:
    joined: list[Event] = []
    for event in sorted(events, key=lambda event: event.start):
        if not joined or event.start >= (last := joined[-1]).end:
            joined.append(event)
            continue
        if event.end > last.end + SLACK:  # or else it is the same event, seen twice
            last.clips, last.previews = last.clips + event.clips, last.previews + event.previews
            last.objects += event.objects - 1  # one track at least ran across the seam
        last.end, last.confidence = max(last.end, event.end), max(last.confidence, event.confidence)
        last.box = (*map(min, last.box[:2], event.box[:2]), *map(max, last.box[2:], event.box[2:]))
        last.classes = sorted({*last.classes, *event.classes})
        last.parts = [Part(last.source, last.start, last.end)]
    return joined
