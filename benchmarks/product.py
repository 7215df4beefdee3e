"""Every method through every interface, and the cost of a file in an archive. Start-up is included."""

import shutil
import sys
import tempfile
import time
from pathlib import Path

from measuring import MOSEG, frames, process, row, small_frames

import moseg
from moseg.outputs.overlay import video_writer
from moseg.threads import cores

METHODS = ("scene", "mog2", "knn", "mustan1", "mustan2", "graphimos")
FILES, FRAMES = 1000, 5
STREAMED = 400  # frames


def methods(path):
    count = sum(1 for _ in frames(path))
    row(f"\nseconds for {count} frames: {path.name}", "segment", "scan", "Python", "peak MB")
    for method in METHODS:
        settings = {"method": method} | ({"proposals": "scene"} if method == "graphimos" else {})
        options = [f"--{name}={value}" for name, value in settings.items()]
        loop = f"import moseg\nfor frame in moseg.segment({str(path)!r}, **{settings}): pass"
        with tempfile.TemporaryDirectory() as folder:
            runs = [
                process([*MOSEG, "segment", path, "--quiet", "--masks", folder, *options]),
                process([*MOSEG, "scan", path, "--quiet", options[0]]),
                process([sys.executable, "-c", loop]),
            ]
        row(f"  {method}", *(f"{run.seconds:.1f}" for run in runs), f"{runs[0].megabytes:.0f}")


def mustan(path):
    clip = small_frames(path, STREAMED)
    row(f"\nat 320x240: {path.parent.name}/{path.name}", "frames/s", "first mask")
    for method in ("mustan1", "mustan2"):
        segmenter = moseg.Segmenter(method)
        for frame in clip[:2]:  # the network is compiled for the second
            segmenter.apply(frame)
        started = time.perf_counter()
        for frame in clip[2:]:
            segmenter.apply(frame)
        rate = (len(clip) - 2) / (time.perf_counter() - started)
        with tempfile.TemporaryDirectory() as folder:
            command = [*MOSEG, "segment", path, "--quiet", "--method", method, "--masks", folder]
            run = process(command, Path(folder, "bin000001.png"))
        row(f"  {method}", f"{rate:.0f}", f"{run.first:.1f} s")


def archive(path):
    row(f"\n{FILES} files of {FRAMES} frames at 320x240", "seconds", "core-s a file", "rerun, s")
    with tempfile.TemporaryDirectory() as scratch:
        first = Path(scratch, "footage", "0.mp4")
        first.parent.mkdir()
        with video_writer(first) as add:
            for index, frame in enumerate(small_frames(path, FRAMES)):
                add(index / 25, frame)
        for number in range(1, FILES):
            shutil.copy(first, first.with_stem(str(number)))
        for name, option in (("scan", "--out"), ("segment", "--masks")):
            command = [*MOSEG, name, first.parent, "--quiet", option, Path(scratch, name)]
            seconds, again = (process(command).seconds for _ in range(2))
            row(
                f"  moseg {name} {option}",
                f"{seconds:.1f}",
                f"{seconds * cores() / FILES:.3f}",
                f"{again:.1f}",
            )
