"""Accuracy and speed beside the peers, measured in one run. With no options it uses the bundled clip."""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean, median

import cv2
from peers import CONTENDERS

import moseg
from moseg.cli.segment import DEMO
from moseg.data.labelled import find_videos
from moseg.evaluation.scoring import computed_masks, score
from moseg.video import open_source

TIMED_FRAMES = 400
ROUNDS = 3
MOSEG = [sys.executable, "-m", "moseg"]


def frames(path):
    return (picture.image for picture in open_source(path).read([]))


def row(name, *cells):
    print(f"{name:34}" + "".join(f"{cell:>13}" for cell in cells), flush=True)


def accuracy(folder):
    row(f"\nF on {folder.name}".ljust(35), "moseg", *CONTENDERS)
    table = []
    for video in find_videos(folder):
        runs = [computed_masks(moseg.segment(video.input))]
        runs += [map(create(), frames(video.input)) for create in CONTENDERS.values()]
        table.append([score(video, masks).counts.metrics()["f"] for masks in runs])
        row(f"  {video.name}", *(f"{f:.3f}" for f in table[-1]))
    row("  mean", *(f"{fmean(column):.3f}" for column in zip(*table, strict=True)))


def apply_speed(path):
    clip = itertools.islice(frames(path), TIMED_FRAMES)
    clip = [cv2.resize(frame, (320, 240), interpolation=cv2.INTER_AREA) for frame in clip]
    rates = {name: [] for name in CONTENDERS}
    for _, (name, create) in itertools.product(range(ROUNDS), CONTENDERS.items()):
        apply = create()
        apply(clip[0])  # loading is timed below, as part of the whole process
        started = time.perf_counter()
        for frame in clip[1:]:
            apply(frame)
        rates[name].append((len(clip) - 1) / (time.perf_counter() - started))
    row(f"\napply at 320x240: {path.parent.name}/{path.name}".ljust(35), "frames/s", "moseg's lead")
    for name, measured in rates.items():
        row(f"  {name}", f"{median(measured):.0f}", f"{median(rates['moseg, live']) / median(measured):.1f}x")


def process(*command):
    """Run a command that takes a folder for masks last. Return seconds, seconds to a mask, masks and MB."""
    with tempfile.TemporaryDirectory() as folder:
        started, first = time.perf_counter(), None
        child = subprocess.Popen([*command, folder], stdout=subprocess.DEVNULL)
        peak = 0
        while child.poll() is None:
            if first is None and Path(folder, "bin000001.png").exists():
                first = time.perf_counter() - started
            # Linux only. getrusage would count the pages that the child shared with us before it started.
            status = Path(f"/proc/{child.pid}/status").read_text().partition("VmHWM:")[2].split()
            peak = int(status[0]) / 1024 if status else peak
            time.sleep(0.02)
        if child.returncode:
            sys.exit(f"{command}: exit status {child.returncode}")
        seconds = time.perf_counter() - started
        return seconds, first or seconds, len(list(Path(folder).iterdir())), peak


def process_speed(path):
    row(f"\nwhole process: {path.name}".ljust(35), "frames/s", "moseg's lead", "first mask", "peak MB")
    ours = process(*MOSEG, "segment", path, "--quiet", "--masks")
    theirs = process(sys.executable, Path(__file__).with_name("loop.py"), path)
    for name, (seconds, first, count, peak) in (("moseg segment --masks", ours), ("plain MOG2 loop", theirs)):
        row(
            f"  {name}",
            f"{count / seconds:.0f}",
            f"{seconds / ours[0]:.1f}x",
            f"{first:.1f} s",
            f"{peak:.0f}",
        )


def main():
    # pybgs chats on standard output; send that to standard error, and keep the tables whole.
    sys.stdout = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accuracy", type=Path, nargs="+", default=[], metavar="DIR", help="labelled videos")
    parser.add_argument("--apply", type=Path, nargs="+", default=[], metavar="VIDEO", help="time each call")
    parser.add_argument(
        "--process", type=Path, nargs="+", default=[], metavar="VIDEO", help="time the command"
    )
    chosen = parser.parse_args(
        None
        if sys.argv[1:]
        else ["--accuracy", str(DEMO.parent), "--apply", str(DEMO), "--process", str(DEMO)]
    )
    print(f"moseg {moseg.__version__}, OpenCV {cv2.__version__}, {os.cpu_count()} cores")
    if "SuBSENSE" not in CONTENDERS:
        print("SuBSENSE is left out: it needs pybgs (see docs/results.md)")
    for measure, paths in (
        (accuracy, chosen.accuracy),
        (apply_speed, chosen.apply),
        (process_speed, chosen.process),
    ):
        for path in paths:
            measure(path.resolve())
    started = time.perf_counter()
    subprocess.run([*MOSEG, "--help"], stdout=subprocess.DEVNULL, check=True)
    print(f"\nmoseg --help: {time.perf_counter() - started:.2f} s")


if __name__ == "__main__":
    main()
