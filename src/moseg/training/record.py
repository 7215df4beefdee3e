"""What a run keeps as it goes: the checkpoint's header, and the curves."""

import pickle
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer

from moseg.errors import MosegError
from moseg.training.curves import draw_curves
from moseg.training.task import Task
from moseg.training.training_data import TrainingData

CHECKPOINT_FORMAT = 1


class RunRecorder(Callback):
    """Reports progress, and adds the header and the curves to each checkpoint."""

    def __init__(
        self, task: Task, training_data: TrainingData, out: Path, on_step: Callable[[int, int], None]
    ):
        self.task, self.out, self.on_step = task, out, on_step
        data = [len(training_data.examples), *(len(stills.outlines) for stills in training_data.stills)]
        self.header = {"format": CHECKPOINT_FORMAT, "recipe": asdict(task.recipe), "data": data}
        self.header["weights"] = task.start is not None

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, *_: Any, **__: Any) -> None:
        """Report the step, from the first process alone."""
        if trainer.is_global_zero:
            self.on_step(self.task.done, self.task.steps)

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        """Add the header, and draw the curves."""
        checkpoint["moseg"] = self.header
        if trainer.is_global_zero:
            draw_curves(self.task.curves, self.out)


def check_resumable(checkpoint: Path, header: dict[str, Any], task: Task) -> None:
    """Refuse a checkpoint that is missing, damaged or from another run."""
    if not checkpoint.is_file():
        raise MosegError(f"{checkpoint}: no checkpoint to resume from")
    try:
        content = torch.load(checkpoint, "cpu", weights_only=True)
        stored = content["moseg"]
        if stored["format"] != CHECKPOINT_FORMAT:
            raise MosegError(f"{checkpoint}: has format {stored['format']}, which needs a newer moseg")
        recipe = stored["recipe"]
    except (RuntimeError, pickle.UnpicklingError, EOFError, KeyError, IndexError, TypeError, OSError):
        raise MosegError(f"{checkpoint}: damaged, or not a checkpoint of moseg train") from None
    for name in ("method", "preset", *header["recipe"]):
        if (value := recipe.get(name)) != header["recipe"][name]:
            given = f"without --{name}" if value is None else f"with --{name} {value}"
            raise MosegError(f"{checkpoint}: was started {given}")
    if stored["weights"] != header["weights"]:
        raise MosegError(f"{checkpoint}: was started {'with' if stored['weights'] else 'without'} --weights")
    if stored["data"] != header["data"]:
        raise MosegError(f"{checkpoint}: was started on other data")
    if content["state_dict"].keys() != task.state_dict().keys():
        raise MosegError(f"{checkpoint}: holds another network; resume it with the moseg that started it")
