"""`moseg train`."""

from pathlib import Path
from typing import Annotated

import typer

from moseg.cli.common import Overwrite, Quiet, progress
from moseg.errors import MosegError


def train(
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="A folder in COCO's format, or its .json file.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the run is kept.")] = Path("runs/scene"),
    steps: Annotated[int, typer.Option(min=1, help="Optimiser steps.")] = 25000,
    batch: Annotated[int, typer.Option(min=2, help="Composites in each step.")] = 16,
    rate: Annotated[float, typer.Option(min=0, help="Peak learning rate.")] = 4e-3,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Decides the start and the data.")] = 0,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or mps.")] = "auto",
    workers: Annotated[
        int | None, typer.Option(min=0, help="Processes that make composites.  [default: half the cores]")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the run's last checkpoint.")] = False,
    overwrite: Overwrite = False,
    quiet: Quiet = False,
) -> None:
    """Train the scene network on composites of still photos."""
    try:
        from moseg.training import run
        from moseg.training.task import Recipe
    except ModuleNotFoundError as error:
        raise MosegError(
            f"train needs {error.name}; in moseg's source folder, run: pip install '.[train]'"
        ) from None

    with progress("training", steps, "steps", quiet) as report:
        weights = run.train(
            data,
            out,
            Recipe(steps, batch, rate, seed),
            device=device,
            workers=workers,
            resume=resume,
            overwrite=overwrite,
            on_step=report,
        )
    print(f"weights: {weights}\ncurves:  {out / 'curves.png'}")
