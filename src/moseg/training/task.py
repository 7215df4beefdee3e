"""The loss, the optimisers and the schedule."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from lightning.pytorch import LightningModule
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from moseg.methods.scene.network import SceneNetwork
from moseg.training.muon import Muon

ROUND = 250  # steps between checkpoints, and between points on the curves
WARM_UP = 60


@dataclass(frozen=True)
class Recipe:
    """All that decides the result of a run, apart from the data."""

    steps: int
    batch: int
    rate: float
    seed: int


def loss_of(foreground: Tensor, ghost: Tensor, true_foreground: Tensor, true_ghost: Tensor) -> Tensor:
    found = foreground.sigmoid()
    # Dice for each sample, so that a small object counts as much as a large one.
    overlap, total = (found * true_foreground).sum((1, 2)), (found + true_foreground).sum((1, 2))
    dice = (1 - (2 * overlap + 4) / (total + 4)).mean()
    return 3 * cross_entropy(foreground, true_foreground) + dice + 1.5 * cross_entropy(ghost, true_ghost)


class SceneTask(LightningModule):
    def __init__(self, recipe: Recipe):
        super().__init__()
        self.recipe = recipe
        self.network = SceneNetwork()
        self.automatic_optimization = False  # there are two optimisers
        self.done = 0
        self.curves: list[dict[str, float]] = []
        self._losses: list[Tensor] = []
        self._checks: list[Tensor] = []

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        matrices = [p for p in self.parameters() if p.ndim == 2 and p.shape[1] > 1]
        others = [p for p in self.parameters() if not any(p is matrix for matrix in matrices)]
        return [
            Muon(matrices, self.recipe.rate, weight_decay=0.03),
            torch.optim.AdamW(others, self.recipe.rate, weight_decay=0),
        ]

    def training_step(self, batch: list[Tensor]) -> None:
        foreground, ghost = self.network(*batch[:4])
        loss = loss_of(foreground.float(), ghost.float(), *batch[4:])
        self.zero_grad()
        self.manual_backward(loss)
        torch.nn.utils.clip_grad_norm_(self.parameters(), 1.0)
        share = min((self.done + 1) / WARM_UP, 1 - self.done / self.recipe.steps)
        optimizers = self.optimizers()
        assert isinstance(optimizers, list)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = self.recipe.rate * share
            optimizer.step()
        self.done += 1
        self._losses.append(loss.detach())

    def validation_step(self, batch: list[Tensor]) -> None:
        foreground, ghost = self.network(*batch[:4])
        loss = loss_of(foreground.float(), ghost.float(), *batch[4:])
        found, true = foreground > 0, batch[4] > 0.5
        self._checks.append(torch.stack([loss, 2 * (found & true).sum(), found.sum() + true.sum()]))

    def on_train_epoch_end(self) -> None:
        loss, hits, total = torch.stack(self._checks).mean(0).tolist()
        mean = torch.stack(self._losses).mean().item()
        self.curves.append(
            {"step": self.done, "loss": mean, "check_loss": loss, "check_f": hits / max(total, 1)}
        )
        self._losses, self._checks = [], []

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["curves"] = self.curves

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.curves = checkpoint["curves"]
        self.done = int(self.curves[-1]["step"])


class NextRound:
    """The steps of a task's next round, as a sampler."""

    def __init__(self, task: SceneTask):
        self.task = task

    def __len__(self) -> int:
        return min(ROUND, self.task.recipe.steps)

    def __iter__(self) -> Iterator[int]:
        return iter(range(self.task.done, min(self.task.done + ROUND, self.task.recipe.steps)))
