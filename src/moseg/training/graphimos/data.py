"""A video's graph, for PyTorch Geometric. This needs the `graph` extra, but not `train`."""

import operator
import os
import warnings
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from moseg.arrays import Floats, Mask, Size, size_of
from moseg.data.labelled import LabelledVideo, find_videos
from moseg.errors import DamageWarning, MosegError
from moseg.evaluation.scoring import check_size, intact_pictures, with_labels
from moseg.methods.base import MethodSettings
from moseg.methods.graphimos.graph import NEIGHBOURS, weighted_edges
from moseg.methods.graphimos.instances import Instances
from moseg.methods.graphimos.nodes import NodeExtractor
from moseg.methods.graphimos.proposals import EVERY_FRAME
from moseg.segmentation import started_frames
from moseg.training.graphimos.exact import proposer_for
from moseg.training.graphimos.labels import UNLABELLED, label_nodes
from moseg.video import Gap, Input, Source, TimedFrame, open_source
from moseg.video.datasets import labelled_part
from moseg.video.inputs import is_stream

with warnings.catch_warnings(action="ignore", category=FutureWarning):  # it uses TorchScript
    from torch_geometric.data import Data  # type: ignore[import-untyped]


def video_graph(
    source: Input,
    *,
    frames: Iterable[int] | None = None,
    proposals: str | None = None,
    neighbours: int = NEIGHBOURS,
    fps: float | None = None,
    device: str | None = None,
) -> Any:
    """Return a `torch_geometric.data.Data` with a node for each object that is proposed in each frame.

    `source` is as for `moseg.segment`. If it is a labelled video's folder, the graph has `y`: 1 moves,
    0 is static, and -1 has no label. `frames` chooses frames by their index from 0.

    Example:
        graph = video_graph("CDnet2014/dataset/baseline/highway", frames=range(469, 1700, 25))
        out = GCNConv(graph.num_features, 2)(graph.x, graph.edge_index, graph.edge_weight)
    """
    chosen = None if frames is None else set(map(operator.index, frames))
    if chosen is not None and min(chosen, default=-1) < 0:
        raise MosegError("frames: must hold at least one index, and none below 0")
    if neighbours < 0:
        raise MosegError(f"neighbours: must be 0 or more, not {neighbours}")
    if chosen is None and isinstance(source, str) and is_stream(source):
        raise MosegError("frames: must be given for a live source, which has no end")
    opened, video = open_source(source, fps), _labelled(source)
    settings = MethodSettings(proposals=proposals or EVERY_FRAME, device=device)
    extractor = NodeExtractor(proposer_for(video, settings))
    gaps: list[Gap] = []
    if video:
        pictures = _with_truth(video, extractor, fps, chosen)
    else:
        pictures = ((frame, None) for frame in started_frames(extractor, opened, False, gaps))
    parts = _describe(opened, pictures, extractor, chosen)
    for gap in gaps:
        warnings.warn(f"{opened.name}: lost {gap}", DamageWarning, stacklevel=2)

    nodes = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    class_names, labels = nodes.pop("class_name").tolist(), torch.from_numpy(nodes.pop("y"))
    edges = weighted_edges(nodes["x"], neighbours=neighbours).adjacency.tocoo()
    return Data(
        **{name: torch.from_numpy(values) for name, values in nodes.items()},
        edge_index=torch.from_numpy(np.array([edges.row, edges.col], np.int64)),
        edge_weight=torch.from_numpy(edges.data),
        y=labels if video else None,
        class_name=class_names,
    )


def _labelled(source: Input) -> LabelledVideo | None:
    if isinstance(source, str | os.PathLike) and not is_stream(os.fspath(source)):
        folder = Path(source)
        if folder.is_dir() and labelled_part(folder, "groundtruth"):
            return find_videos(folder)[0]
    return None


def _with_truth(
    video: LabelledVideo, extractor: NodeExtractor, fps: float | None, chosen: Collection[int] | None
) -> Iterator[tuple[TimedFrame, Mask | None]]:
    for frame, truth in with_labels(video, intact_pictures(video, extractor, fps=fps), chosen):
        if truth is not None:
            check_size(video.input, frame.image, truth)
        yield frame, truth


def _describe(
    source: Source,
    pictures: Iterable[tuple[TimedFrame, Mask | None]],
    extractor: NodeExtractor,
    chosen: Collection[int] | None,
) -> list[dict[str, Any]]:
    """Return the attributes of each chosen frame's nodes."""
    parts, index = [], 0
    for index, ((time, image), truth) in enumerate(islice(pictures, max(chosen) + 1 if chosen else None)):
        if chosen and index not in chosen:
            extractor.skip(image, time)
            continue
        found, features, _ = extractor.describe(image, time)
        parts.append(
            {
                "x": features,
                "y": np.full(len(found), UNLABELLED) if truth is None else label_nodes(found.masks, truth),
                "frame": np.full(len(found), index),
                "time": np.full(len(found), float(time)),
                "box": _boxes(found, size_of(image)),
                "score": found.scores,
                "class_name": found.classes,
            }
        )
    if chosen and index < max(chosen):
        raise MosegError(f"{source.name}: has frames 0 to {index}, and no frame {max(chosen)}")
    return parts


def _boxes(found: Instances, size: Size) -> Floats:
    """Return each object's left, top, right and bottom in a frame of this size."""
    boxes = np.array([cv2.boundingRect(mask.view(np.uint8)) for mask in found.masks]).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    scaled: Floats = (boxes * np.tile(np.divide(size, found.masks.shape[:0:-1]), 2)).astype(np.float32)
    return scaled
