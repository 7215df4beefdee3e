"""A run of `moseg train --method graphimos`."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from moseg.data.labelled import LabelledVideo, find_videos
from moseg.errors import MosegError
from moseg.methods.graphimos import proposals as proposers
from moseg.methods.graphimos.config import NETWORKS, GraphConfig
from moseg.methods.graphimos.network import Classifier
from moseg.storage.files import atomic_write, write_csv
from moseg.storage.output_dir import OutputDir
from moseg.training.curves import draw_curves
from moseg.training.graphimos import experiments
from moseg.training.graphimos.exact import EXACT
from moseg.training.graphimos.fitting import Schedule, chances_of, fit, graph_of
from moseg.training.graphimos.folds import FOLD_OF
from moseg.training.graphimos.labels import UNLABELLED
from moseg.training.graphimos.nodes import FrameNodes, collect
from moseg.training.training_data import ChosenFrames, choose_frames

WEIGHTS, TABLE = "graphimos.safetensors", "experiments.csv"
FILES = (WEIGHTS, "curves.csv", "curves.png")

Report = Callable[[int, int], None]
Groups = list[list[FrameNodes]]  # each makes one graph


@dataclass(frozen=True)
class Plan:
    """The data and the options of one run."""

    data: Sequence[Path]
    schedule: Schedule
    proposals: Sequence[str] = (proposers.EVERY_FRAME,)
    network: str | None = None
    layer: str = "gcn"
    frames: int | None = None
    frame_list: Path | None = None

    def videos(self) -> list[LabelledVideo]:
        """Check the proposers' names, and find the labelled videos."""
        for name in self.proposals:
            proposers.check(name, EXACT)
        return [video for path in self.data for video in find_videos(path)]

    def footage(self, videos: list[LabelledVideo], aside: float) -> list[ChosenFrames]:
        """Choose the videos' frames, and keep a share of them aside."""
        return choose_frames(videos, self.frame_list, self.frames, aside, self.schedule.seed)


def train(plan: Plan, aside: float, folder: OutputDir, on_frame: Report) -> tuple[Path, float]:
    """Return the weights, and their F on the nodes of the frames kept aside, which chose the epoch."""
    config = GraphConfig(plan.network or "graphimos", plan.layer)
    folder.check_free("run", (folder.root / name for name in FILES))
    training, kept_aside = grouped(plan, aside, on_frame)
    network, curves = learn(config, training, kept_aside, plan.schedule)
    with folder.replacing("run") as scratch:
        draw_curves(curves, scratch)
        with atomic_write(scratch / WEIGHTS) as path:
            network.write(path)
    kept = [frame for frames in kept_aside for frame in frames]
    return folder.root / WEIGHTS, experiments.f_of_nodes(kept, chances_of(network, kept))


def grouped(plan: Plan, aside: float, on_frame: Report) -> tuple[Groups, Groups]:
    """Return the frames to train on and those kept aside, by proposer and by fold or category."""
    groups: dict[tuple[bool, str, str], list[FrameNodes]] = defaultdict(list)
    for name, frame in _nodes(plan.footage(plan.videos(), aside), plan.proposals, on_frame):
        video, is_aside = frame.footage.video, frame.place in frame.footage.aside
        groups[is_aside, name, FOLD_OF.get(video.name, video.category)].append(frame)
    training, kept_aside = (
        [frames for (is_aside, *_), frames in groups.items() if is_aside == wanted and _labelled(frames)]
        for wanted in (False, True)
    )
    if not (training and kept_aside):
        role = "that were kept aside" if training else "to train on"
        raise MosegError(f"{plan.data[0]}: no labelled object was proposed in the frames {role}")
    return training, kept_aside


def learn(
    config: GraphConfig, training: Groups, kept_aside: Groups, schedule: Schedule
) -> tuple[Classifier, list[dict[str, float]]]:
    """Make a graph of each group, and fit a network."""
    graphs, checks = ([graph_of(frames, config) for frames in groups] for groups in (training, kept_aside))
    return fit(config, graphs, checks, schedule)


def experiment(plan: Plan, folder: OutputDir, on_frame: Report) -> list[dict[str, Any]]:
    """Run Table 1 on those of the videos that are CDnet's."""
    configs = [GraphConfig(name, plan.layer) for name in ([plan.network] if plan.network else NETWORKS)]
    if len(plan.proposals) > 1:
        raise MosegError("--proposals: the experiments take one kind at a time")
    folder.check_free("experiments", [folder.root / TABLE])
    videos = [video for video in plan.videos() if video.name in FOLD_OF]
    if absent := set(FOLD_OF.values()) - {FOLD_OF[video.name] for video in videos}:
        raise MosegError(f"{plan.data[0]}: holds no video of CDnet's fold {min(absent)}")
    folds: dict[str, list[FrameNodes]] = {fold: [] for fold in FOLD_OF.values()}
    for _, frame in _nodes(plan.footage(videos, 0), plan.proposals, on_frame):
        folds[FOLD_OF[frame.footage.video.name]].append(frame)
    if empty := [fold for fold, frames in folds.items() if not _labelled(frames)]:
        raise MosegError(f"{plan.data[0]}: no labelled object was proposed in fold {empty[0]}")
    rows = list(experiments.run(folds, configs, plan.schedule))
    with folder.replacing("experiments") as scratch:
        write_csv(scratch / TABLE, experiments.COLUMNS, rows)
    return rows


def _nodes(
    footage: list[ChosenFrames], proposals: Sequence[str], on_frame: Report
) -> Iterable[tuple[str, FrameNodes]]:
    done, total = itertools.count(1), len(proposals) * sum(len(each.packed) for each in footage)
    for name in proposals:
        for each in footage:
            for frame in collect(each, name, lambda: on_frame(next(done), total)):
                yield name, frame


def _labelled(frames: Sequence[FrameNodes]) -> int:
    return sum(int((frame.labels != UNLABELLED).sum()) for frame in frames)
