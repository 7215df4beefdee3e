"""`moseg train`."""

import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from moseg.cli.common import Overwrite, Quiet, print_places, progress
from moseg.errors import MosegError, needs_extra

if TYPE_CHECKING:
    from moseg.data.labelled import LabelledVideo
    from moseg.training.run import Outcome

GRAPHS_ONLY = ("proposals", "network", "layer")
PIXELS_ONLY = (
    *("weights", "test", "composites", "steps", "window", "spacing", "scale"),
    *("device", "devices", "nodes", "precision", "workers", "resume"),
)
GRAPH_ASIDE = 0.2


def _option(meaning: str, metavar: str = "N", **limits: Any) -> Any:
    return typer.Option(metavar=metavar, help=meaning, **limits)


def train(
    data: Annotated[
        list[Path], typer.Argument(metavar="DATA...", help="Folders in COCO's format, or of labelled videos.")
    ],
    method: Annotated[str, _option("Any but mog2 and knn.", "NAME")] = "scene",
    preset: Annotated[str, _option("default, tune (to your camera) or paper.", "NAME")] = "default",
    out: Annotated[Path | None, _option("Where the run is kept.  [default: runs/METHOD]", "DIR")] = None,
    weights: Annotated[Path | None, _option("Start from these.", "FILE")] = None,
    frames: Annotated[
        str | None, _option("How many of each video's frames to use, or a file that lists them.", "N|FILE")
    ] = None,
    aside: Annotated[float | None, _option("Keep this share of them for scoring.", "SHARE")] = None,
    test: Annotated[Path | None, _option("Score the result on these labelled videos.", "DIR")] = None,
    composites: Annotated[float | None, _option("Their share of a batch, beside videos.", "SHARE")] = None,
    steps: Annotated[int | None, _option("Optimiser steps.", min=1)] = None,
    epochs: Annotated[int | None, _option("Passes over the frames, in place of steps.", min=1)] = None,
    batch: Annotated[int | None, _option("Samples or graphs in each step, over all devices.", min=1)] = None,
    rate: Annotated[float | None, _option("Peak learning rate.", "RATE", min=0)] = None,
    window: Annotated[int | None, _option("Frames that MUSTAN sees at once.")] = None,
    spacing: Annotated[float | None, _option("Time between them.", "SECONDS")] = None,
    scale: Annotated[float | None, _option("Show MUSTAN frames this much larger.", "FACTOR")] = None,
    proposals: Annotated[
        list[str] | None, _option("What finds objects for graphimos. Repeatable.", "NAME")
    ] = None,
    network: Annotated[str | None, _option("graphimos, no-edges, gcn or deep.", "NAME")] = None,
    layer: Annotated[str | None, _option("The graph layer: gcn, sage or gat.", "NAME")] = None,
    seed: Annotated[int, _option("Decides the start and the data.", min=0, max=2**32 - 1)] = 0,
    device: Annotated[str, _option("auto, cpu, cuda or mps.", "NAME")] = "auto",
    devices: Annotated[int, _option("GPUs, or CPU processes, on each machine.", min=1)] = 1,
    nodes: Annotated[int, _option("Machines.", min=1)] = 1,
    precision: Annotated[str, _option("auto, 32, 16 or bf16.", "NAME")] = "auto",
    workers: Annotated[
        int | None, _option("Processes that make samples.  [default: half the cores]", min=0)
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the run's last checkpoint.")] = False,
    overwrite: Overwrite = False,
    quiet: Quiet = False,
) -> None:
    """Train a network on composites of photos, on labelled videos, or on both.

    Options without a default take it from the preset.
    """
    count = int(frames) if frames and frames.isdecimal() and int(frames) else None
    frame_list = Path(frames) if frames and not count else None
    out = out or Path("runs", method)
    given: dict[str, Any] = dict(locals(), frames=count)
    for name in PIXELS_ONLY if method == "graphimos" else GRAPHS_ONLY:
        if given[name] != inspect.signature(train).parameters[name].default:
            raise MosegError(f"--{name}: does not apply to {method}")
    if method == "graphimos":
        with needs_extra("train", "graph,train"):
            _train_graphs(given)
        return
    from moseg.data.labelled import find_videos
    from moseg.training.recipes import Recipe

    recipe = Recipe.of(**{name: given[name] for name in Recipe.__dataclass_fields__})
    tests = find_videos(test) if test else []
    with needs_extra("train", "train"), progress("training", recipe.steps, "steps", quiet) as report:
        from moseg.training import run

        outcome = run.train(
            data,
            out,
            recipe,
            run.Hardware(device, devices, nodes, workers, precision),
            start=weights,
            frame_list=frame_list,
            resume=resume,
            overwrite=overwrite,
            on_step=report,
        )
    if outcome:
        print_places({"weights": outcome.weights, "curves": out / "curves.png"})
        _print_scores(method, outcome, tests)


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


def _train_graphs(given: dict[str, Any]) -> None:
    from moseg.training.graphimos import run
    from moseg.training.graphimos.fitting import Schedule

    def made(kind: Any, **more: Any) -> Any:
        return kind(**{name: given[name] for name in kind.__dataclass_fields__ if given.get(name)}, **more)

    if given["preset"] not in ("default", "paper"):
        raise MosegError(f"preset {given['preset']!r}: graphimos has default and paper")
    aside = GRAPH_ASIDE if given["aside"] is None else given["aside"]
    if not 0 < aside < 1 or (given["preset"] == "paper" and given["aside"]):
        raise MosegError(
            "--aside: must be a share between 0 and 1, and the paper preset has folds in its place"
        )
    plan, out = made(run.Plan, schedule=made(Schedule)), given["out"]
    with progress("finding objects", None, "frames", given["quiet"]) as report:
        if given["preset"] == "default":
            weights, f = run.train(plan, aside, out, given["overwrite"], report)
            print_places({"weights": weights, "curves": out / "curves.png"})
            print(f"\nF of the nodes kept aside: {f:.4f}")
            return
        rows = run.experiment(plan, out, given["overwrite"], report)
    print(f"{'network':12}{'test':6}{'validation':>11}{'node F':>11}{'pixel F':>11}")
    for row in rows:
        cells = (f"{row[key]:.4f}" if key in row else "" for key in ("validation_f", "node_f", "pixel_f"))
        print(f"{row['network']:12}{row['test']:6}" + "".join(cell.rjust(11) for cell in cells))
    print_places({"table": out / run.TABLE})
