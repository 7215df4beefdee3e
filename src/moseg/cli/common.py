"""Options and progress reporting that the commands share."""

import logging
import signal
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from moseg.methods import METHODS

DAMAGED = 3  # exit status: results were written, but not for all of the input
LOG_EVERY = 10.0  # seconds between lines of progress where there is no terminal

Method = Annotated[str, typer.Option(metavar="NAME", help=f"One of: {', '.join(METHODS)}.")]
Weights = Annotated[Path | None, typer.Option(metavar="FILE", help="Weights from `moseg train`.")]
Proposals = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="For graphimos: detr-sam-flow (default), detr-sam, mask-rcnn or scene."
    ),
]
Live = Annotated[bool, typer.Option("--live", help="No look-ahead: use only past frames.")]
Fps = Annotated[
    float | None, typer.Option(metavar="RATE", help="Rate of frames that have no timestamps.  [default: 25]")
]
Device = Annotated[str | None, typer.Option(metavar="NAME", help="cpu or cuda.")]
Workers = Annotated[int | None, typer.Option(metavar="N", help="Jobs at once.  [default: one a core]")]
Cluster = Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Run the jobs on this Ray cluster.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress.")]


def start_logging(level: int, form: str) -> None:
    """Send moseg's own log to standard error."""
    log, handler = logging.getLogger("moseg"), logging.StreamHandler()
    handler.setFormatter(logging.Formatter(form))
    log.handlers, log.propagate = [handler], False
    log.setLevel(level)


def _log_everything(wanted: bool) -> None:
    if wanted:
        start_logging(logging.DEBUG, "%(asctime)s %(name)s: %(message)s")


Verbose = Annotated[
    bool,
    typer.Option(
        "--verbose", "-v", callback=_log_everything, help="Log each step, and the traceback of a failure."
    ),
]


def tell(message: str) -> None:
    """Print a notice on standard error."""
    print(f"moseg: {message}", file=sys.stderr, flush=True)


def tell_rerun(reused: int, set_aside: int) -> None:
    """Say how much an earlier run had done, and what became of its outdated results."""
    from moseg.outputs.tables import counted

    if reused:
        tell(f"{counted(reused, 'video')} had been done by an earlier run")
    if set_aside:
        tell(
            f"{counted(set_aside, 'video')} had outdated results, which are now in folders named *.replaced-N"
        )


def chatter_aside() -> AbstractContextManager[object]:
    """Ray tells of a dead worker on standard output, where it would spoil the results."""
    return redirect_stdout(sys.stderr)


def print_places(places: Mapping[str, Path | None]) -> None:
    """Print where each kind of result is."""
    width = max([10, *map(len, places)]) + 2
    for name, place in places.items():
        if place:
            print(f"{name + ':':{width}}{place}")


@contextmanager
def stop_on_signal(stop: Callable[[], None]) -> Iterator[None]:
    """Ctrl-C is how a live run ends, so it finishes its files; a second one gives up at once."""

    def handle(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        stop()

    usual = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)


@contextmanager
def progress(label: str, total: int | None, unit: str, quiet: bool) -> Iterator[Callable[..., None]]:
    """Give a function that takes the count done so far, and perhaps a new total and unit.

    It draws a bar on a terminal, and writes occasional lines elsewhere.
    """
    if quiet:
        yield lambda done, total=None, unit=None: None
    elif sys.stderr.isatty():
        from rich import progress as bars
        from rich.console import Console

        columns = (
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            "{task.fields[unit]}",
            bars.TimeRemainingColumn(),
        )
        name = bars.TextColumn("{task.description}", markup=False)
        with bars.Progress(
            name, *columns, console=Console(stderr=True), transient=True, refresh_per_second=4
        ) as bar:
            task = bar.add_task(label, total=total, unit=unit)
            yield lambda done, total=None, unit=unit: bar.update(task, completed=done, total=total, unit=unit)
    else:
        last = time.monotonic()

        def log(done: int, total: int | None = total, unit: str = unit) -> None:
            nonlocal last
            if time.monotonic() - last > LOG_EVERY:
                last = time.monotonic()
                tell(f"{label}: {done}{f' of {total}' if total else ''} {unit}")

        yield log
