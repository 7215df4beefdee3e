"""`moseg train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from moseg.cli.common import Overwrite, Quiet, Verbose, print_places, progress
from moseg.errors import MosegError, needs_extra

if TYPE_CHECKING:
    from moseg.data.labelled import LabelledVideo
    from moseg.training.graphimos.run import Plan
    from moseg.training.run import Outcome

GRAPH_ASIDE = 0.2


def _option(meaning: str, metavar: str = "N", **limits: Any) -> Any:
    return typer.Option(metavar=metavar, help=meaning, **limits)


def _for_pixels(meaning: str, metavar: str = "N", **limits: Any) -> Any:
    return _option(f"[pixel networks] {meaning}", metavar, **limits)


def _for_graphs(meaning: str, metavar: str) -> Any:
    return _option(f"[graphimos] {meaning}", metavar)


def train(
    data: Annotated[
        list[Path], typer.Argument(metavar="DATA...", help="Folders in COCO's format, or of labelled videos.")
    ],
    method: Annotated[str, _option("Any but mog2 and knn.", "NAME")] = "scene",
    preset: Annotated[str, _option("default, tune (to your camera) or paper.", "NAME")] = "default",
    out: Annotated[Path | None, _option("Where the run is kept.  [default: runs/METHOD]", "DIR")] = None,
    frames: Annotated[
        str | None, _option("How many of each video's frames to use, or a file that lists them.", "N|FILE")
    ] = None,
    aside: Annotated[float | None, _option("Keep this share of them for scoring.", "SHARE")] = None,
    epochs: Annotated[int | None, _option("Passes over the frames, in place of steps.", min=1)] = None,
    batch: Annotated[int | None, _option("Samples or graphs in each step, over all devices.", min=1)] = None,
    rate: Annotated[float | None, _option("Peak learning rate.", "RATE", min=0)] = None,
    seed: Annotated[int, _option("Decides the start and the data.", min=0, max=2**32 - 1)] = 0,
    weights: Annotated[Path | None, _for_pixels("Start from these.", "FILE")] = None,
    average: Annotated[
        list[Path] | None, _for_pixels("Average scene's result with these weights. Repeatable.", "FILE")
    ] = None,
    test: Annotated[Path | None, _for_pixels("Score the result on these labelled videos.", "DIR")] = None,
    composites: Annotated[
        float | None, _for_pixels("Their share of a batch, beside videos.", "SHARE")
    ] = None,
    steps: Annotated[int | None, _for_pixels("Optimiser steps.", min=1)] = None,
    window: Annotated[int | None, _for_pixels("Frames that MUSTAN sees at once.")] = None,
    spacing: Annotated[float | None, _for_pixels("Time between them.", "SECONDS")] = None,
    scale: Annotated[float | None, _for_pixels("Show MUSTAN frames this much larger.", "FACTOR")] = None,
    without: Annotated[str | None, _for_pixels("Leave out MUSTAN's frm, fusion or rlim.", "PART")] = None,
    device: Annotated[str, _for_pixels("auto, cpu, cuda or mps.", "NAME")] = "auto",
    devices: Annotated[int, _for_pixels("GPUs, or CPU processes, on each machine.", min=1)] = 1,
    nodes: Annotated[int, _for_pixels("Machines.", min=1)] = 1,
    precision: Annotated[str, _for_pixels("auto, 32, 16 or bf16.", "NAME")] = "auto",
    workers: Annotated[
        int | None, _for_pixels("Processes that make samples.  [default: half the cores]", min=0)
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="[pixel networks] Go on from the run's last checkpoint.")
    ] = False,
    proposals: Annotated[list[str] | None, _for_graphs("What finds the objects. Repeatable.", "NAME")] = None,
    network: Annotated[str | None, _for_graphs("graphimos, no-edges, gcn or deep.", "NAME")] = None,
    layer: Annotated[str | None, _for_graphs("The graph layer: gcn, sage or gat.", "NAME")] = None,
    overwrite: Overwrite = False,
    quiet: Quiet = False,
    verbose: Verbose = False,
) -> None:
    """Train a network on composites of photos, on labelled videos, or on both.

    Options without a default take it from the preset. Those marked [pixel networks] are for scene, MUSTAN
    and the U-Nets, and those marked [graphimos] for GraphIMOS alone.
    """
    count = int(frames) if frames and frames.isdecimal() and int(frames) else None
    frame_list = Path(frames) if frames and not count else None
    out = out or Path("runs", method)
    if method != "scene":
        _refuse(method, average=average or None)
    if method == "graphimos":
        _refuse(method, weights=weights, test=test, composites=composites, steps=steps, window=window)
        _refuse(method, spacing=spacing, scale=scale, workers=workers, resume=resume, device=device != "auto")
        _refuse(
            method, devices=devices != 1, nodes=nodes != 1, precision=precision != "auto", without=without
        )
        with needs_extra("train", "graph,train"):
            from moseg.training.graphimos.fitting import Schedule
            from moseg.training.graphimos.run import Plan

            schedule = Schedule(**_given(epochs=epochs, batch=batch, rate=rate, seed=seed))
            choices = _given(
                proposals=proposals, network=network, layer=layer, frames=count, frame_list=frame_list
            )
            _train_graphs(Plan(data, schedule, **choices), preset, aside, out, overwrite, quiet)
        return
    _refuse(method, proposals=proposals, network=network, layer=layer)
    from moseg.data.labelled import find_videos
    from moseg.training.recipes import Recipe

    recipe = Recipe.of(
        method,
        preset,
        steps=steps,
        epochs=epochs,
        batch=batch,
        rate=rate,
        seed=seed,
        frames=count,
        aside=aside,
        composites=composites,
        window=window,
        spacing=spacing,
        scale=scale,
        without=without,
    )
    tests = find_videos(test) if test else []
    with needs_extra("train", "train"), progress("training", recipe.steps, "steps", quiet) as report:
        from moseg.training import run

        outcome = run.train(
            data,
            out,
            recipe,
            run.Hardware(device, devices, nodes, workers, precision),
            start=weights,
            relatives=average or (),
            frame_list=frame_list,
            resume=resume,
            overwrite=overwrite,
            on_step=report,
        )
    if outcome:
        print_places({"weights": outcome.weights, "curves": out / "curves.png"})
        _print_scores(method, outcome, tests)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _refuse(method: str, **options: object) -> None:
    """Refuse any of these options that was given."""
    for name, value in options.items():
        if value is not None and value is not False:
            raise MosegError(f"--{name}: does not apply to {method}")


def _print_scores(method: str, outcome: "Outcome", tests: "list[LabelledVideo]") -> None:
    from moseg.evaluation.report import Report

    if outcome.aside:
        after = Report.of(method, outcome.weights, outcome.aside)
        print(f"\nOn {sum(map(len, outcome.aside.values()))} frames kept aside:\n{after.table()}", flush=True)
        if outcome.start:
            before = Report.of(method, outcome.start, outcome.aside).overall["f"]
            print(f"\nF before: {before:.4f}\nF after:  {after.overall['f']:.4f}")
    if tests:
        print(f"\nOn the test videos:\n{Report.of(method, outcome.weights, dict.fromkeys(tests)).table()}")


def _train_graphs(
    plan: "Plan", preset: str, aside: float | None, out: Path, overwrite: bool, quiet: bool
) -> None:
    from moseg.storage.output_dir import OutputDir
    from moseg.training.graphimos import experiments, run

    if preset not in ("default", "paper"):
        raise MosegError(f"preset {preset!r}: graphimos has default and paper")
    if aside is not None and (preset == "paper" or not 0 < aside < 1):
        raise MosegError(
            "--aside: must be a share between 0 and 1, and the paper preset has folds in its place"
        )
    with OutputDir(out, overwrite) as folder, progress("finding objects", None, "frames", quiet) as report:
        if preset == "default":
            weights, f = run.train(plan, aside or GRAPH_ASIDE, folder, report)
            print_places({"weights": weights, "curves": out / "curves.png"})
            print(f"\nF of the nodes kept aside: {f:.4f}")
            return
        rows = run.experiment(plan, folder, report)
    print(f"{'network':12}{'test':6}{'validation':>11}{'node F':>11}{'pixel F':>11}{'strict F':>11}")
    for row in rows:
        cells = (f"{row[key]:.4f}" if key in row else "" for key in experiments.COLUMNS[2:])
        print(f"{row['network']:12}{row['test']:6}" + "".join(cell.rjust(11) for cell in cells))
    print_places({"table": out / run.TABLE})
