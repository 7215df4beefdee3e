"""Scanning files and streams for events."""

import itertools
import os
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeAlias, overload

from moseg import methods
from moseg.errors import DamageWarning, MosegError, OutputError
from moseg.events.finder import Event, Part
from moseg.events.regions import region_mask
from moseg.events.settings import ScanSettings
from moseg.events.watcher import Listener, Watcher
from moseg.methods.base import Settings
from moseg.video import Source, check_fps, open_source
from moseg.video.inputs import find_inputs, is_stream
from moseg.video.joined import Joined

Name: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class Unread:
    """A stretch that could not be scanned. `end` is None where all the rest of a file was lost."""

    source: str
    start: float
    end: float | None
    cause: str

    def __str__(self) -> str:
        span = "everything" if self.end is None else f"{self.start:.2f} s to {self.end:.2f} s"
        return f"{self.source}: lost {span} ({self.cause})"


class _Ledger(Listener):
    def __init__(self) -> None:
        self.unread: list[Unread] = []
        self.scanned: list[Part] = []

    def begin(self, source: Source) -> None:
        self._name = source.name

    def lost(self, part: Part, cause: str) -> None:
        self.note(Unread(*part, cause))

    def end(self, start: float, end: float) -> None:
        self.scanned.append(Part(self._name, start, end))

    def note(self, unread: Unread) -> None:
        self.unread.append(unread)
        warnings.warn(str(unread), DamageWarning, stacklevel=2)


class Scan(Sequence[Event]):
    """The events of one run. Iterating gives each as it ends; an index or `len` waits for them all."""

    def __init__(self, inputs: Iterable[Name], settings: ScanSettings):
        self.settings, self._ledger = settings, _Ledger()
        self.unread = self._ledger.unread
        """The stretches that could not be scanned, so far."""
        self.scanned = self._ledger.scanned
        """The sources that are done, each with the times that were scanned."""
        self.listeners: list[Listener] = [self._ledger]
        check_fps(settings.fps)
        self._regions = settings.regions()
        self.inputs = find_inputs(inputs)
        if len(self.inputs) > 1 and any(map(is_stream, self.inputs)):
            raise MosegError("input: a live source never ends, so it must be the only one")
        threads = max((os.cpu_count() or 1) // 2, 1)  # decoding is most of the work
        self._method = methods.create(settings.method, Settings(settings.weights, settings.absorb, threads))
        self._openers = _openers(self.inputs, settings)
        self.live = is_stream(self.inputs[0])
        self._source: Source | None = None
        self._check_first()
        self.expected = self._source.count if self._source and len(self.inputs) == 1 else len(self._openers)
        self._events: list[Event] = []
        self._coming = self._run()

    def _check_first(self) -> None:
        """Refuse a lone input, or regions that do not fit, before any work starts."""
        name, opener = self._openers[0]
        try:
            source = self._source = opener()
        except MosegError:
            if len(self.inputs) == 1:
                raise
            return
        self._openers[0] = name, lambda: source
        if source.size:
            region_mask(self._regions, source.size, source.name)

    def _run(self) -> Generator[Event, None, None]:
        for name, opener in self._openers:
            try:
                self._source = opener()
                yield from Watcher(
                    self._source, self._method, self.settings, self._regions, self.listeners
                ).events()
            except MosegError as error:
                if len(self.inputs) == 1 or isinstance(error, OutputError):
                    raise
                self._ledger.note(Unread(name, 0, None, str(error).removeprefix(f"{name}: ")))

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
        if self._source:
            self._source.stop()

    def close(self) -> None:
        """Stop early, and release the source."""
        self._coming.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def scan(
    inputs: Name | Iterable[Name],
    *,
    config: Name | None = None,
    clips: Name | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> Scan:
    """Return the events in files, folders and patterns, or in one live source.

    `settings` are the options of `moseg scan`, such as `min_duration=1` or `region=[(0, 0, 640, 200)]`; they
    override those in the TOML file `config`. `clips` is a folder for a clip of each event; `overwrite`
    replaces earlier ones.

    Raises `MosegError` at once for an input or setting that cannot be used. Each stretch that cannot be read
    raises a `DamageWarning`, and is listed in the result's `unread`.
    """
    names = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    run = Scan(names, ScanSettings.of(Path(config) if config else None, settings))
    if clips is not None:
        from moseg.outputs.clips import Clips
        from moseg.outputs.findings import Findings

        Findings(clips=Path(clips)).claim(run.inputs, overwrite)
        run.listeners.append(Clips(Path(clips), run.settings))
    return run


def _openers(inputs: list[str], settings: ScanSettings) -> list[tuple[str, Callable[[], Source]]]:
    openers: list[tuple[str, Callable[[], Source]]] = []
    # Each folder is taken for one camera.
    for _, group in itertools.groupby(
        inputs, lambda n: Path(n).parent if settings.join and Path(n).is_file() else n
    ):
        first, *rest = group
        paths = [Path(name) for name in (first, *rest)]
        openers.append(
            (
                first,
                partial(Joined, paths, settings.fps) if rest else partial(open_source, first, settings.fps),
            )
        )
    return openers
