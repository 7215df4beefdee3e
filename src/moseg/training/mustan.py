"""Training MUSTAN and its baselines: their samples and their loss."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from moseg.arrays import Floats, Image, Size, size_of
from moseg.data.composites import SIDE, camera, compose_clip
from moseg.data.composites.chance import chance, log_uniform
from moseg.data.composites.scenery import recolour
from moseg.data.stills import Stills
from moseg.errors import MosegError
from moseg.methods.mustan import weights
from moseg.methods.mustan.config import PAPER_FRAME, ModelConfig
from moseg.methods.mustan.networks import Network, build
from moseg.methods.mustan.runtime import shipped
from moseg.methods.window import KEPT_PER_SPACING
from moseg.methods.working import STRIDE, shrink
from moseg.storage.files import atomic_write
from moseg.training.batches import Batches
from moseg.training.frame_cache import FrameCache
from moseg.training.mustan_export import export
from moseg.training.recipes import WINDOW, Recipe
from moseg.training.task import StepOutput, Task, cross_entropy, tversky
from moseg.training.training_data import Example, TrainingData, crop, crop_corner, target_of

WIDEST_GAP = 1.5  # times the spacing
LEAN = 1.25  # added to the logits after training, as composites are harder than most footage


class WindowSample(NamedTuple):
    """A sample: some frames, and the windows of them that have a target."""

    frames: list[Image]
    windows: list[list[int]]  # indices into `frames`, the current one first
    targets: list[Floats]  # one for each window


class WindowBatches(Batches[WindowSample]):
    """In the default preset each frame of a clip takes a turn as the current one, with no more encoding."""

    def __init__(self, training_data: TrainingData, recipe: Recipe, config: ModelConfig, scratch: Path):
        super().__init__(training_data, recipe)
        self._config, self._varied = config, recipe.preset == "default"
        # A single-frame network is shown the same clips, so that the comparison is fair.
        self._length = max(config.window, WINDOW) if self._varied else config.window
        self._side = round(SIDE * config.scale * 2 / 3 / STRIDE) * STRIDE
        reach = (self._length - 1) * config.spacing * WIDEST_GAP
        step = config.spacing / KEPT_PER_SPACING
        self._caches = {
            footage: FrameCache(
                footage, self._cropped_from(footage.video.size), reach, step, scratch / str(index)
            )
            for index, footage in enumerate(training_data.footage)
        }

    def _cropped_from(self, size: Size) -> Size:
        """Return the size at which a composite's square holds as much of a frame as a sample should."""
        width, height = self._config.frame_size(size)
        scale = SIDE / self._side if self._config.compact else 1
        return round(width * scale), round(height * scale)

    def composite(self, stills: Stills, rng: Generator) -> WindowSample:
        frames, covers = compose_clip(stills, max(self._length, WINDOW), rng)
        clip = self._clip(frames, dict(enumerate(covers if self._varied else covers[:1])), rng)
        if chance(rng, 0.04) and self._config.window > 1:  # at a live start, the first frame is all there is
            clip.windows[0], clip.targets[0] = [0] * self._config.window, clip.targets[0] * 0
        return clip

    def labelled(self, example: Example, rng: Generator) -> WindowSample:
        footage, place = example
        cache, compact = self._caches[footage], self._config.compact
        gap = self._config.spacing * (log_uniform(rng, 0.3, WIDEST_GAP) if compact else 1)
        places = cache.window(place, self._length, gap)
        zoom = log_uniform(rng, 0.75, 1.6) if self._varied else 1
        size = round(cache.size[0] * zoom), round(cache.size[1] * zoom)
        frames = [cache.frame(at, size) for at in places]
        targets = {
            index: target_of(footage.labels(at), size)
            for index, at in enumerate(places)
            if index == 0 or (self._varied and at in footage.packed and at not in footage.aside)
        }
        if compact:
            top, left = crop_corner(targets[0], SIDE, rng)
            frames = [crop(frame, top, left, SIDE) for frame in frames]
            targets = {index: crop(target, top, left, SIDE) for index, target in targets.items()}
        if self._varied:
            frames = camera.film(np.split(recolour(np.vstack(frames), rng), len(frames)), rng)
        return self._clip(frames, targets, rng)

    def _clip(self, frames: list[Image], targets: dict[int, Floats], rng: Generator) -> WindowSample:
        size = (self._side, self._side) if self._config.compact else PAPER_FRAME
        windows = []
        for now in targets:
            earlier = [(now + place) % len(frames) for place in range(1, len(frames))]
            if self._varied and chance(rng, 0.1):  # soon after a live start
                earlier = earlier[:1] * len(earlier)
            windows.append([now, *earlier][: self._config.window])
        frames = frames if self._varied else frames[: self._config.window]
        return WindowSample(
            [shrink(frame, size) for frame in frames], windows, [_resized(t, size) for t in targets.values()]
        )

    def collate(self, samples: Sequence[WindowSample]) -> list[Tensor]:
        frames: list[Image] = []
        windows: list[list[int]] = []
        targets: list[Floats] = []
        for clip in samples:
            windows += [[len(frames) + index for index in window] for window in clip.windows]
            frames, targets = frames + clip.frames, targets + clip.targets
        return [torch.from_numpy(np.array(part)) for part in (frames, windows, targets)]


def _resized(target: Floats, size: Size) -> Floats:
    """Resize without blending labelled pixels with ignored ones."""
    if size_of(target) == size:
        return target
    known = cv2.resize((target >= 0).astype(np.float32), size)
    share = cv2.resize(np.maximum(target, 0), size) / np.maximum(known, 0.5)
    return np.where(known > 0.5, np.minimum(share, 1), target.min())


class MustanTask(Task):
    """The training of MUSTAN1, MUSTAN2 or a U-Net."""

    network: Network

    def __init__(self, recipe: Recipe, start: Path | None):
        start = start or (shipped(recipe.method) if recipe.preset == "tune" else None)
        changes = recipe.config_changes()
        for name in ("window", "without"):
            if start and name in changes:
                raise MosegError(f"--{name}: is set by {start}")
        network = weights.read(start, recipe.method, **changes) if start else build(recipe.config())
        if recipe.preset != "tune" and network.config.compact != (recipe.preset == "default"):
            raise MosegError(f"{start}: is not of the size that the {recipe.preset} preset trains")
        super().__init__(network.train(), recipe, start)
        suffixes = ("onnx", "safetensors") if network.config.mobile else ("safetensors",)
        self.files = tuple(f"{recipe.method}.{suffix}" for suffix in suffixes)

    def plan(self, training_data: TrainingData) -> None:
        super().plan(training_data)
        self.lean = LEAN if self.recipe.preset == "default" and training_data.composites else 0
        if self.start:
            self._shift_logits(-self.lean)

    def _shift_logits(self, by: float) -> None:
        self.network.get_parameter("decoder.head.bias").data += by

    def batches(self, training_data: TrainingData, scratch: Path) -> WindowBatches:
        return WindowBatches(training_data, self.recipe, self.network.config, scratch)

    def compute_loss(self, batch: list[Tensor]) -> StepOutput:
        frames, windows, target = batch
        logits = self.network(frames, windows).float()
        misses = 0.7 if self.recipe.preset == "paper" else 0.5
        return StepOutput(
            (tversky(logits, target, misses, 8) + cross_entropy(logits, target)) / 2, logits, target
        )

    def export(self, out: Path) -> None:
        self._shift_logits(self.lean)
        with atomic_write(out / self.files[-1]) as path:
            weights.write(self.network, path)
        if self.network.config.mobile:
            with atomic_write(out / self.files[0]) as path:
                export(self.network, path)
