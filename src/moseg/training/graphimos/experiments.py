"""The paper's four experiments on unseen videos."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np
import torch

from moseg.arrays import Floats
from moseg.data.labelled import UNKNOWN
from moseg.evaluation.metrics import Counts
from moseg.methods.graphimos.config import GraphConfig
from moseg.methods.graphimos.instances import union
from moseg.training.graphimos.fitting import Schedule, chances_of, fit, graph_of, labels_of, node_f
from moseg.training.graphimos.folds import EXPERIMENTS
from moseg.training.graphimos.nodes import FrameNodes

COLUMNS = ("network", "test", "validation_f", "node_f", "pixel_f", "strict_f")


def run(
    folds: Mapping[str, Sequence[FrameNodes]], configs: Sequence[GraphConfig], schedule: Schedule
) -> Iterator[dict[str, Any]]:
    """Yield a row for each network and experiment, and each network's mean. Two more rows give the bounds."""
    for config in configs:
        graphs = {fold: graph_of(frames, config) for fold, frames in folds.items()}
        rows = []
        for training, validation, test in EXPERIMENTS:
            network, _ = fit(config, [graphs[fold] for fold in training], [graphs[validation]], schedule)
            rows.append(scores(folds[test], chances_of(network, folds[test])))
            rows[-1]["validation_f"] = f_of_nodes(folds[validation], chances_of(network, folds[validation]))
            yield {"network": config.network, "test": test, **rows[-1]}
        yield _mean(config.network, rows)
    labels = {fold: labels_of(frames) for fold, frames in folds.items()}
    yield _mean("all moving", [scores(folds[fold], np.ones(len(labels[fold]))) for fold in folds])
    yield _mean("true labels", [scores(folds[fold], labels[fold].clip(0)) for fold in folds])


def f_of_nodes(frames: Sequence[FrameNodes], chances: Floats) -> float:
    """Return the F-measure over these frames' nodes, given each one's chance of moving."""
    return node_f(torch.from_numpy(chances > 0.5), torch.from_numpy(labels_of(frames)))


def scores(frames: Sequence[FrameNodes], chances: Floats) -> dict[str, float]:
    """Return the F of the nodes, and the mean over the videos of the F of their pixels.

    The strict F scores the unknown border as background.
    """
    counts: dict[str, dict[object, Counts]] = {key: defaultdict(Counts) for key in ("pixel_f", "strict_f")}
    ends = np.cumsum([len(frame.labels) for frame in frames])
    for frame, own in zip(frames, np.split(chances, ends[:-1]), strict=True):
        size = frame.footage.video.size
        mask = union(frame.instances().instances(own, size), size)
        truth = frame.footage.labels(frame.place)
        counts["pixel_f"][frame.footage] += Counts.of(mask, truth)
        counts["strict_f"][frame.footage] += Counts.of(mask, truth * (truth != UNKNOWN))
    means = {key: fmean(total.metrics()["f"] for total in own.values()) for key, own in counts.items()}
    return {"node_f": f_of_nodes(frames, chances), **means}


def _mean(name: str, rows: list[dict[str, float]]) -> dict[str, Any]:
    return {"network": name, "test": "mean", **{key: fmean(row[key] for row in rows) for key in rows[0]}}
