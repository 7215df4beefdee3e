"""`moseg segment` and `moseg demo`."""

import itertools
import time
import warnings
from pathlib import Path
from typing import Annotated

import typer

import moseg
from moseg.cli.common import (
    DAMAGED,
    Fps,
    Live,
    Method,
    Overwrite,
    Quiet,
    Weights,
    print_places,
    progress,
    stop_on_signal,
    tell,
)
from moseg.methods import DEFAULT

DEMO = Path(moseg.__file__).with_name("demo") / "input.mp4"

Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Write masks, overlay and background here.")]


def segment(
    source: Annotated[
        str, typer.Argument(metavar="INPUT", help="A video file, a folder of frames or a live source.")
    ],
    masks: Annotated[Path | None, typer.Option(metavar="DIR", help="Write bin000001.png onward.")] = None,
    overlay: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the video with masks drawn on.")
    ] = None,
    background: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the empty scene.")] = None,
    mot: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the objects as MOT CSV.")] = None,
    coco: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the objects as COCO JSON.")] = None,
    out: Out = None,
    method: Method = DEFAULT,
    weights: Weights = None,
    live: Live = False,
    absorb: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="When a motionless object joins the scene.  [default: 120]"),
    ] = None,
    fps: Fps = None,
    overwrite: Overwrite = False,
    quiet: Quiet = False,
) -> None:
    """Find what moves in each frame of a video.

    With no output option, masks, overlay and background go to a new folder named after the input.
    """
    started = time.monotonic()
    from moseg.outputs.results import Results

    run = moseg.segment(source, method=method, live=live, fps=fps, weights=weights, absorb=absorb)
    name = run.source.name
    if not (masks or overlay or background or mot or coco or out):
        out = _new_folder(f"{'live' if run.source.live else Path(name).resolve().stem}-moseg", overwrite)
    usual = Results.under(out) if out else Results()
    results = Results(
        masks or usual.masks, overlay or usual.overlay, background or usual.background, mot, coco
    )
    results.claim(Path(name), overwrite)
    if strays := run.source.strays:
        tell(
            f"{name}: skipped {len(strays)} image(s) outside the numbered sequence, such as {strays[0].name}"
        )
    count = moving = 0
    with (
        progress(Path(name).name, run.source.count, "frames", quiet) as report,
        warnings.catch_warnings(action="ignore", category=moseg.DamageWarning),  # told below
        stop_on_signal(run.source.stop, run.source.live),
    ):

        def on_frame(frame: moseg.Frame) -> None:
            nonlocal count, moving
            count, moving = count + 1, moving + bool(frame.objects)
            report(count)

        results.write(run, on_frame)
    print(f"{count} frames in {time.monotonic() - started:.1f} s, {moving} with foreground")
    print_places(vars(results))
    for gap in run.gaps:
        tell(f"{name}: lost {gap}")
    if run.gaps:
        raise typer.Exit(DAMAGED)


def demo(out: Out = None, overwrite: Overwrite = False) -> None:
    """Segment a bundled clip, and say where the results are."""
    segment(str(DEMO), out=out or _new_folder("moseg-demo", overwrite), overwrite=overwrite)


def _new_folder(name: str, overwrite: bool) -> Path:
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(Path(name) for name in names if overwrite or not Path(name).exists())
