"""Training the scene network: its samples and its loss."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from moseg.arrays import size_of
from moseg.data.composites import SIDE, Composite, compose
from moseg.data.stills import Stills
from moseg.errors import MosegError
from moseg.evaluation.scoring import computed_masks
from moseg.methods.base import MethodSettings
from moseg.methods.scene.grid import CELL, probability
from moseg.methods.scene.loading import load
from moseg.methods.scene.method import SceneMethod
from moseg.methods.scene.network import SceneNetwork
from moseg.methods.scene.runtime import DEFAULT_WEIGHTS, NetworkInputs, Prediction
from moseg.storage.files import atomic_write
from moseg.training.averaging import average
from moseg.training.batches import Batches
from moseg.training.export import export
from moseg.training.recipes import Recipe
from moseg.training.task import StepOutput, Task, cross_entropy, tversky
from moseg.training.training_data import ChosenFrames, Example, TrainingData, crop, crop_corner, target_of

ECHO = 24  # steps until a composite is shown again: making one costs more than learning from it
TINY = 60  # pixels of a target; smaller objects weigh as much as one of this area
STRIDES = (1, 1, 1, CELL, 2, CELL)  # of a composite's parts


class SceneBatches(Batches[Composite]):
    """Composites, and what the method shows its network at the labelled frames of videos."""

    showings = 4

    def __init__(self, training_data: TrainingData, recipe: Recipe, start: Path | None, scratch: Path):
        super().__init__(training_data, recipe)
        self._folders = {footage: scratch / str(index) for index, footage in enumerate(training_data.footage)}
        for footage, folder in self._folders.items():
            folder.mkdir()
            _capture(footage, SceneMethod(MethodSettings(start)), folder)

    def composite(self, stills: Stills, rng: Generator) -> Composite:
        return compose(stills, rng)

    def labelled(self, example: Example, rng: Generator) -> Composite:
        footage, place = example
        with np.load(self._folders[footage] / f"{place}.npz") as stored:
            sample = Composite(**stored)
        top, left = (2 * at // CELL * CELL for at in crop_corner(sample.foreground, SIDE // 2, rng))
        return Composite(
            *(crop(x, top // k, left // k, SIDE // k) for x, k in zip(sample, STRIDES, strict=True))
        )

    def collate(self, samples: Sequence[Composite]) -> list[Tensor]:
        return [torch.from_numpy(np.stack(parts)) for parts in zip(*samples, strict=True)]


def _capture(footage: ChosenFrames, method: SceneMethod, folder: Path) -> None:
    """Run the method, and store what its network is shown at each chosen frame.

    Labels say nothing of ghosts, so that output is held to what it was.
    """
    place, last = 0, max(footage.packed)

    def store(inputs: NetworkInputs, found: Prediction) -> None:
        if place in footage.packed:
            target = target_of(footage.labels(place), size_of(found.foreground))
            sample = Composite(*inputs, target, probability(found.ghost))
            np.savez(folder / f"{place}.npz", allow_pickle=False, **sample._asdict())

    method.witness = store
    for _ in islice(computed_masks(footage.video, method), last + 1):
        if place in footage.packed and not (folder / f"{place}.npz").exists():
            raise MosegError(f"{footage.video.input}: frame {footage.video.numbers[place]} is blank")
        place += 1


def _per_object_entropy(logits: Tensor, target: Tensor) -> Tensor:
    """Return cross-entropy over each sample's foreground area.

    A mean over pixels hardly feels a tiny object, and Dice's loss has no slope where it is missed outright.
    Without the logarithm, a large false blob would cost far more than a large miss, and teach timidity.
    """
    true = target.clamp(min=0)
    losses = binary_cross_entropy_with_logits(logits, true, (target >= 0).float(), reduction="none")
    return (losses.sum((1, 2)) / (true.sum((1, 2)) + TINY)).log1p().mean()


class SceneTask(Task):
    """Trains the network of the `scene` method."""

    files = ("scene.onnx", "scene-float.onnx")
    network: SceneNetwork

    def __init__(self, recipe: Recipe, start: Path | None, relatives: Sequence[Path] = ()):
        """The result is averaged with the weights in `relatives`."""
        start = start or (DEFAULT_WEIGHTS if recipe.preset == "tune" else None)
        if relatives and not start:
            raise MosegError("--average: needs --weights or --preset tune, as only related weights mix")
        super().__init__(load(start) if start else SceneNetwork(), recipe, start)
        self._relatives = [load(path) for path in relatives]
        self._shown: dict[int, list[Tensor]] = {}  # recent composites, by the step that they were made for

    def batches(self, training_data: TrainingData, scratch: Path) -> SceneBatches:
        self._batches = SceneBatches(training_data, self.recipe, self.start, scratch)
        return self._batches

    def training_step(self, batch: list[Tensor]) -> Tensor:
        new = self._batches.new_composites
        missing = self._batches.composite_slots - new
        if missing:
            self._shown[self.done] = [part[:new] for part in batch]
            self._shown.pop(self.done - self._batches.showings * ECHO, None)
            echoes = zip(*map(self._echo, range(1, self._batches.showings)), strict=True)
            batch = [
                torch.cat([part, torch.cat(more)[:missing]]) for part, more in zip(batch, echoes, strict=True)
            ]
        return super().training_step(batch)

    def _echo(self, showing: int) -> list[Tensor]:
        """Return earlier composites, mirrored or rolled. Rolling makes seams, as packing boxes does."""
        step = max(self.done - showing * ECHO, 0)
        if step not in self._shown:  # after resuming
            parts = self._batches.collate(self._batches.composites(step))
            self._shown[step] = [part.to(self.device) for part in parts]
        parts = [part.flip(2) if showing % 2 else part for part in self._shown[step]]
        if showing < 2:
            return parts
        shift = np.random.default_rng([step, showing]).integers(SIDE // CELL, size=2) * CELL
        return [part.roll((shift // k).tolist(), (1, 2)) for part, k in zip(parts, STRIDES, strict=True)]

    def compute_loss(self, batch: list[Tensor]) -> StepOutput:
        foreground, ghost = (logits.float() for logits in self.network(*batch[:4]))
        loss = 4 * cross_entropy(foreground, batch[4]) + tversky(foreground, batch[4], 0.5, 2)
        loss += 0.4 * _per_object_entropy(foreground, batch[4])
        return StepOutput(loss + 1.5 * cross_entropy(ghost, batch[5]), foreground, batch[4])

    def export(self, out: Path) -> None:
        network = average([self.network, *self._relatives]) if self._relatives else self.network
        for name, quantised in zip(self.files, (True, False), strict=True):
            with atomic_write(out / name) as path:
                export(network, path, quantised=quantised)
