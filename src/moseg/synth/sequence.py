"""One sequence on disk, in CDnet's layout. Its folder has a hidden name until it is whole."""

import itertools
import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import moseg
from moseg.arrays import Image
from moseg.storage.files import atomic_folder, write_csv, write_image
from moseg.synth.composition import Scene, chances, compose
from moseg.synth.rendering import RenderedFrame, geometry, render
from moseg.synth.rendering.sensor import Sensor
from moseg.synth.settings import SequenceSpec

FORMAT = 1
RECORD = "sequence.json"
FILES = {
    "input": "in{:06d}.jpg",
    "groundtruth": "gt{:06d}.png",
    "instances": "id{:06d}.png",
    "depth": "depth{:06d}.png",
    "normals": "normal{:06d}.png",
    "background": "bg{:06d}.png",
}
CAMERA_COLUMNS = ["frame", "time", "lamps", "fx", "fy", "cx", "cy", "x", "y", "z"] + [
    f"r{row}{column}" for row in "123" for column in "123"
]


def write_sequence(spec: SequenceSpec, root: Path, on_frame: Callable[[], object] = lambda: None) -> Path:
    """Render a sequence under `root`, and return its folder. This is the unit of work."""
    with atomic_folder(root / spec.path) as scratch:
        _fill(scratch, spec, on_frame)
    return root / spec.path


def frame_file(folder: Path, part: str, number: int) -> Path:
    """Return the path of one frame's image or labels."""
    return folder / part / FILES[part].format(number)


def _fill(folder: Path, spec: SequenceSpec, on_frame: Callable[[], object]) -> None:
    settings, scene = spec.settings, compose(spec)
    sensor = Sensor(spec.lighting == "night", chances(spec, "sensor"))
    for part in ("input", "groundtruth", *settings.maps):
        (folder / part).mkdir(parents=True)
    seen: Counter[int] = Counter()
    empty_room = None
    with closing(render(scene, settings.fps)) as frames:
        for number, frame in enumerate(itertools.islice(frames, settings.frames), 1):
            images = {"input": sensor.film(frame.image) if "noise" in settings.effects else frame.image}
            for part in ("groundtruth", *settings.maps):
                if part != "background" or frame.empty_room is not empty_room:
                    images[part] = _stored(frame, part)
            for part, image in images.items():
                write_image(frame_file(folder, part, number), image)
            empty_room = frame.empty_room
            seen.update(np.unique(frame.instances[frame.instances > 0]).tolist())
            on_frame()
    write_image(folder / "ROI.bmp", np.full(settings.size[::-1], 255, np.uint8))
    (folder / "temporalROI.txt").write_text(f"1 {settings.frames}\n")
    write_csv(folder / "camera.csv", CAMERA_COLUMNS, _camera_rows(scene, spec))
    cast: list[dict[str, Any]] = [{"class": actor.kind} for actor in scene.crowd.actors]
    cast += [{"class": prop.actor.kind, "prop": True} for prop in scene.props]
    record = {
        "format": FORMAT,
        "moseg": moseg.__version__,
        **{name: value for name, value in asdict(spec).items() if name != "settings"},
        **{name: getattr(settings, name) for name in ("frames", "fps", "size", "maps", "effects")},
        "instances": [
            {"id": number, **facts, "frames": seen[number]}
            for number, facts in enumerate(cast, 1)
            if seen[number]
        ],
    }
    (folder / RECORD).write_text(json.dumps(record, indent=1) + "\n")


def _stored(frame: RenderedFrame, part: str) -> Image:
    match part:
        case "groundtruth":
            return frame.truth
        case "instances":
            return frame.instances
        case "depth":
            return np.asarray(frame.depth * 1000 + 0.5, np.uint16)
        case "normals":
            levels = cv2.convertScaleAbs(
                geometry.normals(frame.depth, frame.empty_room.view), alpha=127, beta=128
            )
            return cv2.cvtColor(levels, cv2.COLOR_RGB2BGR)
        case _:
            return frame.empty_room.image


def _camera_rows(scene: Scene, spec: SequenceSpec) -> Iterator[dict[str, Any]]:
    for index in range(spec.settings.frames):
        time = index / spec.settings.fps
        view = scene.mount.view(time)
        numbers = np.round([view.focal, view.focal, *view.centre, *view.position, *view.axes.ravel()], 6)
        row = [index + 1, round(time, 6), int(scene.lighting.lamps_on(time)), *numbers.tolist()]
        yield dict(zip(CAMERA_COLUMNS, row, strict=True))
