"""The tables of docs/graphimos.md that no moseg command prints. Needs the `graph` and `train` extras."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
from measuring import row

from moseg.data.labelled import find_videos
from moseg.evaluation.scoring import computed_masks, score
from moseg.methods.base import MethodSettings
from moseg.methods.graphimos.config import GraphConfig
from moseg.methods.graphimos.features import PAPER_WIDTH
from moseg.methods.graphimos.method import GraphImos
from moseg.training.graphimos import experiments, run
from moseg.training.graphimos.fitting import Schedule, chances_of, labels_of
from moseg.training.graphimos.folds import FOLD_OF
from moseg.training.graphimos.nodes import collect
from moseg.training.training_data import choose_frames

SEEDS = 0, 1, 2
SBI_FRAMES, CDNET_FRAMES, SHAKING_FRAMES = 10, 20, 40  # of each video
STRETCH = 6  # frames from one detection to the next, at 25 a second
CONFIGS = {
    "graphimos": GraphConfig(),
    "no-edges": GraphConfig("no-edges"),
    "the paper's features alone": GraphConfig(features=PAPER_WIDTH),
}


def chosen(videos, count):
    return choose_frames(videos, None, count, 0, 0)


def real_footage(sbi7, cdnet):
    videos = [video for video in find_videos(cdnet) if video.name in FOLD_OF]
    return {"sbi7": chosen(find_videos(sbi7), SBI_FRAMES), "CDnet": chosen(videos, CDNET_FRAMES)}


def unseen(isd, sbi7, cdnet):
    """Train on rendered videos as the shipped weights were, and score on real ones."""
    plan = run.Plan([isd], Schedule(epochs=30), ["exact"], frames=20)
    groups = run.grouped(plan, 0.2, lambda *_: None)
    footage = real_footage(sbi7, cdnet)
    shaking = [each.video for each in footage["CDnet"] if each.video.name == "traffic"]
    footage["traffic"] = chosen(shaking, SHAKING_FRAMES)
    sets = [[collect(each, "detr-sam", lambda: None) for each in some] for some in footage.values()]

    def scores(judge):
        """Each video has a graph of its own."""
        for videos in sets:
            chances = np.concatenate([judge(frames) for frames in videos])
            found = experiments.scores([frame for frames in videos for frame in frames], chances)
            yield from (found["node_f"], found["pixel_f"])

    row("", *(f"{name} {kind}" for name in footage for kind in ("node", "pixel")))
    for name, config in CONFIGS.items():
        networks = [run.learn(config, *groups, replace(plan.schedule, seed=seed))[0] for seed in SEEDS]
        table = np.array([list(scores(partial(chances_of, network))) for network in networks])
        row(name, *(f"{each.mean():.3f} ±{each.std(ddof=1):.3f}" for each in table.T))
    row("every node moves", *(f"{f:.3f}" for f in scores(lambda frames: np.ones(len(labels_of(frames))))))
    row("true labels", *(f"{f:.3f}" for f in scores(lambda frames: labels_of(frames).clip(0))))
    for name, videos in {"training": groups[0], **dict(zip(footage, sets, strict=True))}.items():
        labels = np.concatenate([labels_of(frames) for frames in videos])
        print(f"{name}: {np.sum(labels == 1)} moving and {np.sum(labels == 0)} static nodes")


def carrying(sbi7, cdnet):
    """Score fresh detections, and the stretches through which the same detections are carried."""
    for name, footage in real_footage(sbi7, cdnet).items():
        row(name, *(each.video.name[:12] for each in footage), "mean")
        for proposals, length in (("detr-sam", 1), ("detr-sam-flow", STRETCH)):
            method, found = GraphImos(MethodSettings(proposals=proposals)), []
            for each in footage:
                only = {place + step for place in each.packed for step in range(length)}
                masks = computed_masks(each.video, method, only=only)
                found.append(score(each.video, masks, only=only).counts.metrics()["f"])
            row(f"  {proposals}", *(f"{f:.3f}" for f in [*found, fmean(found)]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    tables = parser.add_subparsers(required=True)
    for table, folders in ((unseen, ["isd", "sbi7", "cdnet"]), (carrying, ["sbi7", "cdnet"])):
        command = tables.add_parser(table.__name__, help=table.__doc__)
        command.set_defaults(table=table)
        for folder in folders:
            command.add_argument(folder, type=Path)
    arguments = vars(parser.parse_args())
    arguments.pop("table")(**arguments)
