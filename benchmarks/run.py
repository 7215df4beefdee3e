"""Accuracy and speed beside the peers, measured in one run. With no options it uses the bundled clip."""

import argparse
import importlib
import itertools
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean, median

import cv2
import product
import scanning
from measuring import MOSEG, frames, process, row, small_frames
from peers import CONTENDERS

import moseg
from moseg import methods
from moseg.cli.segment import DEMO
from moseg.data.labelled import find_videos
from moseg.evaluation.scoring import computed_masks, score
from moseg.methods.base import MethodSettings

TIMED_FRAMES = 400
ROUNDS = 3
LONG = 10  # seconds; one pass that takes as long is enough


def graphimos(path):
    importlib.import_module("papers").graphimos(path)  # it needs an extra


def accuracy(folder):
    row(f"\nF on {folder.name}", "moseg", *CONTENDERS)
    table = []
    for video in find_videos(folder):
        runs = [computed_masks(video, methods.create(methods.DEFAULT, MethodSettings()))]
        runs += [map(create(), frames(video.input)) for create in CONTENDERS.values()]
        table.append([score(video, masks).counts.metrics()["f"] for masks in runs])
        row(f"  {video.name}", *(f"{f:.3f}" for f in table[-1]))
    row("  mean", *(f"{fmean(column):.3f}" for column in zip(*table, strict=True)))


def apply_speed(path):
    clip = small_frames(path, TIMED_FRAMES)
    rates = {name: [] for name in CONTENDERS}
    for _, (name, create) in itertools.product(range(ROUNDS), CONTENDERS.items()):
        if rates[name] and len(clip) / rates[name][0] > LONG:
            continue
        apply = create()
        apply(clip[0])  # loading is timed below, as part of the whole process
        started = time.perf_counter()
        for frame in clip[1:]:
            apply(frame)
        rates[name].append((len(clip) - 1) / (time.perf_counter() - started))
    row(f"\napply at 320x240: {path.parent.name}/{path.name}", "frames/s", "moseg's lead")
    for name, measured in rates.items():
        row(f"  {name}", f"{median(measured):.0f}", f"{median(rates['moseg, live']) / median(measured):.1f}x")


def process_speed(path):
    row(f"\nwhole process: {path.name}", "frames/s", "moseg's lead", "first mask", "peak MB")
    commands = {
        "moseg segment --masks": [*MOSEG, "segment", path, "--quiet", "--masks"],
        "plain MOG2 loop": [sys.executable, Path(__file__).with_name("loop.py"), path],
    }
    ours = None
    for name, command in commands.items():
        with tempfile.TemporaryDirectory() as folder:
            run = process([*command, folder], Path(folder, "bin000001.png"))
            rate = len(list(Path(folder).iterdir())) / run.seconds
        ours = ours or rate
        row(f"  {name}", f"{rate:.0f}", f"{ours / rate:.1f}x", f"{run.first:.1f} s", f"{run.megabytes:.0f}")


def main():
    # pybgs chats on standard output; send that to standard error, and keep the tables whole.
    sys.stdout = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    measures = {
        "accuracy": (accuracy, DEMO.parent, "F on the labelled videos in these folders"),
        "apply": (apply_speed, DEMO, "time each call on these videos"),
        "process": (process_speed, DEMO, "time `moseg segment` on these videos"),
        "events": (scanning.accuracy, None, "events in the clips that each folder's labels.json lists"),
        "scan": (scanning.speed, DEMO, "time `moseg scan` on these videos"),
        "archive": (product.archive, None, "time many short files made from these videos"),
        "methods": (product.methods, None, "time every method and interface on these inputs"),
        "mustan": (product.mustan, None, "time MUSTAN1 and MUSTAN2 on these videos"),
        "graphimos": (graphimos, None, "time GraphIMOS's stages on these videos"),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    for name, (_, default, meaning) in measures.items():
        parser.add_argument(
            f"--{name}",
            type=Path,
            nargs="+",
            default=[] if sys.argv[1:] or not default else [default],
            help=meaning,
        )
    chosen = vars(parser.parse_args())
    print(f"moseg {moseg.__version__}, OpenCV {cv2.__version__}, {os.cpu_count()} cores")
    for peer, present in (("SuBSENSE", "SuBSENSE" in CONTENDERS), ("DVR-Scan", scanning.DVR_SCAN)):
        if not present:
            print(f"{peer} is left out: it is not installed (see docs/results.md)")
    for name, (measure, _, _) in measures.items():
        for path in chosen[name]:
            measure(path.resolve())
    print(f"\nmoseg --help: {process([*MOSEG, '--help']).seconds:.2f} s")


if __name__ == "__main__":
    main()
