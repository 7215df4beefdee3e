"""What a scan gives, and the scan of one source."""

import itertools
import warnings
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Self, overload

from moseg.errors import DamageWarning
from moseg.events.finder import Event, Part
from moseg.events.regions import region_mask
from moseg.events.settings import ScanSettings
from moseg.events.shares import Share
from moseg.events.tools import Tools
from moseg.events.watcher import Listener, Watcher
from moseg.video import Source


@dataclass(frozen=True)
class Unread:
    """A stretch that could not be scanned. `end` is None where all the rest of a file was lost."""

    source: str
    start: float
    end: float | None
    cause: str

    def __str__(self) -> str:
        end = "the end" if self.end is None else f"{self.end:.2f} s"
        span = "everything" if self.end is None and not self.start else f"{self.start:.2f} s to {end}"
        return f"{self.source}: lost {span} ({self.cause})"


class Scan(Sequence[Event]):
    """The events of one run. Iterating gives each as it ends; an index or `len` waits for them all."""

    live = False
    warns = True  # a worker leaves that to the process that it works for

    def __init__(self, inputs: list[str], settings: ScanSettings, events: Generator[Event, None, None]):
        self.inputs, self.settings = inputs, settings
        self.unread: list[Unread] = []
        """The stretches that could not be scanned, so far."""
        self.scanned: list[Part] = []
        """The sources that are done, each with the times that were scanned."""
        self._events: list[Event] = []
        self._coming = events

    def note(self, unread: Unread) -> None:
        self.unread.append(unread)
        if self.warns:
            warnings.warn(str(unread), DamageWarning, stacklevel=2)

    def __iter__(self) -> Iterator[Event]:
        for index in itertools.count():
            if index == len(self._events):
                self._events.extend(itertools.islice(self._coming, 1))
            if index == len(self._events):
                return
            yield self._events[index]

    def __len__(self) -> int:
        self._events.extend(self._coming)
        return len(self._events)

    @overload
    def __getitem__(self, index: int) -> Event: ...
    @overload
    def __getitem__(self, index: slice) -> list[Event]: ...
    def __getitem__(self, index: int | slice) -> Event | list[Event]:
        self._events.extend(self._coming)
        return self._events[index]

    def stop(self) -> None:
        """Make a live source end, from any thread. An event under way is still given out."""

    def close(self) -> None:
        """Stop early, and release the source."""
        self._coming.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class SourceScan(Scan):
    """Scans one source, in this process."""

    def __init__(self, source: Source, settings: ScanSettings, tools: Tools, share: Share | None = None):
        check_regions(source, settings)
        self.source, self.live = source, source.live
        self.listeners: list[Listener] = [_Ledger(self)]
        super().__init__(
            [source.name], settings, Watcher(source, settings, tools, self.listeners, share).events()
        )

    def stop(self) -> None:
        self.source.stop()


def check_regions(source: Source, settings: ScanSettings) -> None:
    if source.size:
        region_mask(settings.regions(), source.size, source.name)


class _Ledger(Listener):
    def __init__(self, scan: SourceScan):
        self._scan = scan

    def lost(self, part: Part, cause: str) -> None:
        self._scan.note(Unread(*part, cause))

    def end(self, start: float, end: float) -> None:
        self._scan.scanned.append(Part(self._scan.source.name, start, end))
