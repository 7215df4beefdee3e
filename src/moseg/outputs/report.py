"""The HTML report of a scan, and the pictures that it shows."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

import cv2
import numpy as np

from moseg.arrays import Floats, Image, size_of
from moseg.events.finder import Event, Part
from moseg.events.watcher import Listener
from moseg.objects import Objects
from moseg.outputs.edits import fitted
from moseg.outputs.files import write_image
from moseg.outputs.overlay import COLOUR
from moseg.outputs.pages import write_page
from moseg.scanning import Scan
from moseg.video import Source

THUMBNAIL, HEAT_MAP = 320, 640  # pixels along the longer side
BINS = 512  # of the activity timeline; they widen as the source goes on

is_asset_name = re.compile(r"(event|heat)\d{4,}.*\.(jpg|mp4)").fullmatch


class Report(Listener):
    def __init__(self, page: Path, assets: Path):
        self.previews: dict[str, Path] = {}  # what to play in place of a clip
        self._page, self._assets = page, assets
        self._sources: list[dict[str, Any]] = []
        self._events: dict[Event, dict[str, Any]] = {}
        self._best: dict[Event, tuple[int, Image]] = {}

    def begin(self, source: Source) -> None:
        self._source, self._time = source, 0.0
        self._scene: Image | None = None
        self._activity, self._bin, self._start = np.zeros(BINS), 0.5, 0.0
        self._lost: list[tuple[float, float]] = []

    def look(
        self, image: Image, time: float, objects: Objects, counted: list[int], event: Event | None
    ) -> None:
        if self._scene is None:
            self._scene, self._start, self._time = fitted(image, HEAT_MAP), time, time
            self._heat: Floats = np.zeros(self._scene.shape[:2], np.float32)
        seconds, self._time = min(time - self._time, 1), time
        if event is None or not counted:
            return
        area = int(objects.area[counted].sum())
        while (place := int((time - self._start) / self._bin)) >= BINS:
            self._activity, self._bin = (
                np.pad(self._activity.reshape(-1, 2).sum(1), (0, BINS // 2)),
                2 * self._bin,
            )
        self._activity[place] += area * seconds
        for row in counted:
            left, top, right, bottom = (objects.xyxy[row] * len(self._heat) / len(image)).astype(int)
            if (patch := self._heat[top : bottom + 1, left : right + 1]).size:
                patch += cv2.resize(objects.crops[row].view(np.uint8), size_of(patch)) * np.float32(seconds)
        if area > 1.2 * self._best.get(event, (0,))[0]:
            small = fitted(image, THUMBNAIL)
            for box in (objects.xyxy[counted] * len(small) / len(image)).astype(int).tolist():
                cv2.rectangle(small, box[:2], box[2:], COLOUR, 2)
            # Events that proved too short are never closed.
            self._best = {e: best for e, best in self._best.items() if e in self._events} | {
                event: (area, small)
            }

    def opened(self, event: Event) -> None:
        self._events[event] = {
            "timeline": len(self._sources),
            "at": event.start,
            "number": len(self._events) + 1,
        }

    def closed(self, event: Event) -> None:
        path = self._assets / f"event{self._events[event]['number']:04d}.jpg"
        write_image(path, self._best.pop(event)[1])
        self._events[event]["thumbnail"] = self._link(path)

    def lost(self, part: Part, cause: str) -> None:
        base = next((base for base, name in self._source.parts() if name == part.source), 0)
        self._lost.append((base + part.start, base + part.end))

    def end(self, start: float, end: float) -> None:
        if self._scene is None:
            return
        path = self._assets / f"heat{len(self._sources) + 1:04d}.jpg"
        heat = cv2.blur(self._heat, (5, 5)).clip(0)
        level = np.sqrt(heat / max(heat.max(), 1e-9))
        share = np.minimum(level * 2.5, 0.75)
        colours = cv2.applyColorMap((level * 255).astype(np.uint8), cv2.COLORMAP_TURBO)
        write_image(path, cv2.blendLinear(self._scene, colours, 1 - share, share))
        more = len(self._source.parts()) - 1
        self._sources.append(
            {
                "name": self._source.name + (f" and {more} more" if more > 0 else ""),
                "start": self._start,
                "end": max([end, *(until for _, until in self._lost)]),
                "bin": self._bin,
                "activity": np.trim_zeros(self._activity.round(), "b").tolist(),
                "unread": self._lost,
                "heat": self._link(path),
            }
        )

    def write(self, scan: Scan) -> None:
        events = [
            self._events[event]
            | {"source": event.source, "start": event.start, "length": event.end - event.start}
            | {"seek": round(max(event.clip_offset - scan.settings.before, 0), 2)}
            | {"videos": [self._link(self.previews.get(clip, Path(clip))) for clip in event.clips]}
            for event in scan
        ]
        unread = [str(stretch) for stretch in scan.unread]
        write_page("report.html", self._page, {"events": events, "sources": self._sources, "unread": unread})

    def _link(self, path: Path) -> str:
        return quote(os.fsencode(Path(os.path.relpath(path, self._page.parent)).as_posix()))
