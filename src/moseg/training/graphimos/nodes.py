"""The labelled nodes of a video's chosen frames."""

import hashlib
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from moseg.arrays import Floats
from moseg.data.labelled import LabelledVideo
from moseg.evaluation.scoring import intact_pictures
from moseg.images import image_sequence
from moseg.methods.base import MethodSettings, State
from moseg.methods.digest import weights_digest
from moseg.methods.graphimos import cache
from moseg.methods.graphimos.instances import Instances
from moseg.methods.graphimos.nodes import NodeExtractor
from moseg.methods.working import working_size
from moseg.training.graphimos.exact import EXACT, instance_maps, proposer_for
from moseg.training.graphimos.labels import label_nodes
from moseg.training.graphimos.twins import twins_of
from moseg.training.training_data import ChosenFrames


@dataclass(frozen=True, eq=False)
class FrameNodes:
    """One frame's nodes, with their features and labels."""

    footage: ChosenFrames
    place: int
    features: Floats
    labels: NDArray[np.int64]  # 1 moves, 0 is static
    twins: Floats  # the features of the same objects, filmed again
    twin_labels: NDArray[np.int64]
    masks: bytes  # compressed

    def instances(self) -> Instances:
        """Unpack the nodes' masks."""
        width, height = working_size(self.footage.video.size)
        masks = np.frombuffer(zlib.decompress(self.masks), bool).reshape(-1, height, width)
        return Instances(masks, np.full(len(masks), ""), np.ones(len(masks)))


def collect(footage: ChosenFrames, proposals: str, on_frame: Callable[[], None]) -> list[FrameNodes]:
    """Take each frame's nodes from the cache, or else describe and cache them."""
    frames = {}
    for place, arrays in _described(footage, proposals):
        masks = Instances.unpacked(arrays).masks
        labels = label_nodes(masks, footage.labels(place))
        twins = arrays["twins"], np.zeros_like(labels) if arrays["at_rest"] else labels
        frames[place] = FrameNodes(
            footage, place, arrays["features"], labels, *twins, zlib.compress(masks.tobytes(), 1)
        )
        on_frame()
    return [frames[place] for place in sorted(frames)]


def _described(footage: ChosenFrames, proposals: str) -> Iterator[tuple[int, State]]:
    content, missing = _digest(footage.video, proposals), {}
    for place in footage.packed:
        key = cache.key_of("nodes", proposals, content, str((footage.video.stated_fps, place)))
        if stored := cache.load(key):
            yield place, stored
        else:
            missing[place] = key
    if not missing:
        return
    extractor = NodeExtractor(proposer_for(footage.video, MethodSettings(proposals=proposals)))
    for place, (time, image) in enumerate(
        islice(intact_pictures(footage.video, extractor), max(missing) + 1)
    ):
        if place in missing:
            instances, features, views = extractor.describe(image, time)
            twins = twins_of(instances.masks, views, np.random.default_rng([place, *content]))
            cache.store(missing[place], arrays := instances.packed() | {"features": features} | twins)
            yield place, arrays
        else:
            extractor.skip(image, time)


def _digest(video: LabelledVideo, proposals: str) -> bytes:
    digest = hashlib.sha256(weights_digest(proposals, None).encode())  # the regions follow scene's weights
    files = image_sequence(video.input)[0] if video.input.is_dir() else [video.input]
    for path in [*files, *(instance_maps(video) if proposals == EXACT else ())]:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.digest()
