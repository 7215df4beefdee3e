"""A clip for each event, cut while the scan goes on: copied where that is possible, or else re-encoded."""

import math
import re
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import av

from moseg.events.finder import LONGEST_DOUBT, Event
from moseg.events.settings import ScanSettings
from moseg.events.watcher import Listener
from moseg.outputs.files import whole
from moseg.outputs.overlay import TICK, video_writer
from moseg.outputs.tables import clock
from moseg.video import Source
from moseg.video.source import Shot
from moseg.video.tape import Format, Piece

MP4_CODECS = {"h264", "hevc", "av1", "vp9", "mpeg4", "aac", "mp3"}
BROWSER_CODECS = {"h264", "aac", "mp3"}

is_clip_name = re.compile(r"event\d{4,}-.*\.(mp4|mkv)").fullmatch


class Clips(Listener):
    def __init__(self, folder: Path, settings: ScanSettings):
        self.playable: set[str] = set()  # the clips that a browser can show as they are
        self._folder, self._settings, self._count = folder, settings, 0
        self._recent: deque[Piece | Shot] = deque()
        self._cuts: dict[Event, _Cut] = {}

    def begin(self, source: Source) -> None:
        self._source = source
        self._recent.clear()

    def shot(self, shot: Shot, event: Event | None) -> None:
        items = [shot] if shot.pieces is None else shot.pieces
        for cut in self._cuts.values():
            cut.waiting.extend(items)
            cut.write(self._settings.after)
        for item in items:
            if _is_key(item):
                needed = event.start if event and event not in self._cuts else shot.time - LONGEST_DOUBT - 1
                self._recent = self._since(needed - self._settings.before)
            self._recent.append(item)

    def _since(self, time: float) -> "deque[Piece | Shot]":
        """Return what is kept, from the last key frame that is no later than the time."""
        keys = [index for index, item in enumerate(self._recent) if _is_key(item)]
        first = max(
            (index for index in keys if self._recent[index].time <= time), default=min(keys, default=0)
        )
        return deque(list(self._recent)[first:])

    def opened(self, event: Event) -> None:
        self._count += 1
        base, name = max(p for p in self._source.parts() or [(0.0, event.source)] if p[0] <= event.start)
        camera = re.sub(r"[^\w-]+", "_", name.partition("://")[2] or Path(name).stem)[-50:]
        stem = f"event{self._count:04d}-{camera}-{clock(event.start - base)[:-3].replace(':', '.')}"
        waiting = self._since(event.start - self._settings.before)
        self._cuts[event] = _Cut(event, self._folder / stem, waiting, self._source, self.playable)

    def closed(self, event: Event) -> None:
        cut = self._cuts.pop(event)
        with cut.files:
            cut.write(self._settings.after)

    def abandon(self) -> None:
        while self._cuts:
            self._cuts.popitem()[1].files.close()


def _is_key(item: Piece | Shot) -> bool:
    return isinstance(item, Shot) or (item.key and item.stream == 0)


class _Cut:
    def __init__(
        self, event: Event, stem: Path, waiting: "deque[Piece | Shot]", source: Source, playable: set[str]
    ):
        self.waiting, self.files = waiting, ExitStack()
        self._event, self._stem, self._source, self._playable = event, stem, source, playable
        self._format: Format | None = None
        self._add: Callable[[Piece | Shot], None] | None = None

    def write(self, after: float) -> None:
        """Write what belongs to the event as far as it is known."""
        while self.waiting:
            item = self.waiting[0]
            if item.time - (0 if isinstance(item, Shot) else item.lead) > self._event.end + after:
                return
            self.waiting.popleft()
            kind = None if isinstance(item, Shot) else item.format
            if self._add is None or not (
                kind.continues(self._format) if kind and self._format else kind is self._format
            ):
                if not _is_key(item):
                    continue
                self._open(kind, item.time)
            assert self._add is not None
            self._add(item)

    def _open(self, kind: Format | None, origin: float) -> None:
        self.files.close()
        clips, self._format = self._event.clips, kind
        codecs = set(kind.codecs if kind else ())
        name = self._stem.name + (f"-part{len(clips) + 1}" if clips else "")
        path = self._stem.with_name(name + (".mp4" if codecs <= MP4_CODECS else ".mkv"))
        if not clips:
            self._event.clip_offset = max(self._event.start - origin, 0)
        clips.append(str(path))
        if kind is None or (codecs <= BROWSER_CODECS and kind.pixels in ("yuv420p", "yuvj420p")):
            self._playable.add(str(path))
        if kind:
            self._add = _copier(self.files, path, kind, origin)
            return
        encode = self.files.enter_context(video_writer(path, self._source.pixel_aspect))

        def add(item: Piece | Shot) -> None:
            assert isinstance(item, Shot)
            encode(item.time - origin, item.load())

        self._add = add


def _copier(files: ExitStack, path: Path, kind: Format, origin: float) -> Callable[[Piece | Shot], None]:
    container = files.enter_context(av.open(f"file:{files.enter_context(whole(path))}", "w"))
    streams = [container.add_stream_from_template(stream, opaque=True) for stream in kind.streams]
    decoded = [-math.inf] * len(streams)

    def add(piece: Piece | Shot) -> None:
        assert isinstance(piece, Piece)
        shown = round((piece.time - origin) / TICK)
        dts = round(max(shown - piece.lead / TICK, decoded[piece.stream] + 100))
        # Sound may overlap where files join, and a frame before the key frame cannot be decoded.
        if shown < 0 or (piece.stream and dts > shown):
            return
        packet = av.Packet(bytes(piece.data))
        packet.stream, packet.time_base, packet.is_keyframe = streams[piece.stream], TICK, piece.key
        packet.pts, packet.dts, packet.duration = max(shown, dts), dts, round(piece.length / TICK)
        decoded[piece.stream] = dts
        container.mux(packet)

    return add
