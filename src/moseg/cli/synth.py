"""`moseg synth`."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from moseg.cli.common import Cluster, Overwrite, Quiet, Verbose, Workers, print_places, progress, tell
from moseg.errors import MosegError
from moseg.synth.settings import CAMERAS, EFFECTS, LIGHTINGS, MAPS, PRESETS


def _list(names: Iterable[str], default: str) -> Any:
    return typer.Option(metavar="LIST", help=f"Any of {', '.join(names)}.  [default: {default}]")


def synth(
    out: Annotated[Path, typer.Argument(metavar="DIR", help="Where the sequences are written.")],
    preset: Annotated[
        str,
        typer.Option(metavar="NAME", help="small (800 frames) or paper (150,000). Other options amend it."),
    ] = "small",
    environments: Annotated[str | None, _list(CAMERAS, "all")] = None,
    lightings: Annotated[str | None, _list(LIGHTINGS, "both")] = None,
    cameras: Annotated[int | None, typer.Option(help="At most this many in each environment.")] = None,
    scenes: Annotated[int | None, typer.Option(help="Versions of each environment.  [default: 1]")] = None,
    seed: Annotated[int | None, typer.Option(help="Of the first version.  [default: 0]")] = None,
    frames: Annotated[int | None, typer.Option(help="In each sequence.")] = None,
    fps: Annotated[float | None, typer.Option(metavar="RATE", help="Frames a second.")] = None,
    size: Annotated[str | None, typer.Option(metavar="WxH", help="[default: 480x320]")] = None,
    people: Annotated[int | None, typer.Option(help="Who come and go.  [default: 4 to 11]")] = None,
    props: Annotated[
        int | None, typer.Option(help="People, bags and furniture that never move.  [default: 0]")
    ] = None,
    maps: Annotated[str | None, _list([*MAPS, "or none"], "all")] = None,
    effects: Annotated[str | None, _list(EFFECTS, "none")] = None,
    workers: Workers = None,
    cluster: Cluster = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only tell the time and disk needed.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Keep whole sequences; render the rest.")] = False,
    overwrite: Overwrite = False,
    quiet: Quiet = False,
    verbose: Verbose = False,
) -> None:
    """Render indoor surveillance videos with exact labels."""
    if preset not in PRESETS:
        raise MosegError(f"preset: there is no {preset!r}; choose from {', '.join(PRESETS)}")
    changes: dict[str, Any] = {
        "environments": _names(environments),
        "lightings": _names(lightings),
        "cameras": cameras,
        "scenes": scenes,
        "seed": seed,
        "frames": frames,
        "fps": fps,
        "size": _size(size),
        "people": people,
        "props": props,
        "maps": _names(maps),
        "effects": _names(effects),
    }
    settings = replace(
        PRESETS[preset], **{name: value for name, value in changes.items() if value is not None}
    )

    from moseg.jobs import ExecutorConfig
    from moseg.outputs.tables import counted
    from moseg.synth.run import SHEET, SynthRun, in_bytes
    from moseg.synth.workers import estimate_all
    from moseg.threads import cores

    run, config = SynthRun(out, settings, resume, overwrite), ExecutorConfig(workers, cluster, isolated=True)
    count, plan = len(run.pending), "every sequence is already there"
    at_once, total = min(workers or (1 if cluster else cores()), count), count * settings.frames
    if count:
        cost = estimate_all(run.pending, at_once, cluster)
        run.check_space(cost.bytes)
        pace = "for one core" if cluster and not workers else f"{at_once} at a time"
        plan = (
            f"{total:,} frames in {counted(count, 'sequence')}, {pace}: "
            f"about {_duration(cost.seconds)} and {in_bytes(cost.bytes)}"
        )
    if dry_run:
        print(plan)
        return
    if not quiet:
        tell(plan)
    with progress("rendering", count, "sequences", quiet) as report:
        run.render(config, report)
    print_places({"sequences": out, "sheet": out / SHEET})


def _names(text: str | None) -> tuple[str, ...] | None:
    return None if text is None else tuple(name for name in re.findall(r"[^,\s]+", text) if name != "none")


def _size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (sides := re.fullmatch(r"(\d{1,9})x(\d{1,9})", text)):
        raise MosegError(f"size must be a width and a height such as 480x320, not {text!r}")
    return int(sides[1]), int(sides[2])


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"
