"""A training run and its folder: checkpoint, curves and exported networks."""

import logging
import math
import os
import pickle
import warnings
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import torch
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch import Callback, LightningModule, Trainer, seed_everything
from lightning.pytorch.callbacks import ModelCheckpoint
from matplotlib.figure import Figure
from torch.utils.data import DataLoader

from moseg.data.composites import SIDE
from moseg.data.stills import Stills
from moseg.errors import MosegError
from moseg.methods.scene.network import SceneNetwork
from moseg.outputs.files import claim_folder, whole, write_csv
from moseg.training.batches import Batches, check_batches
from moseg.training.export import export
from moseg.training.task import ROUND, NextRound, Recipe, SceneTask

CHECKPOINT_FORMAT = 1
SETTLING_STEPS = 200
FILES = ("last.ckpt", "curves.csv", "curves.png", "scene.onnx", "scene-float.onnx")


def train(
    data: Path,
    out: Path,
    recipe: Recipe,
    *,
    device: str = "auto",
    workers: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    on_step: Callable[[int], None] = lambda done: None,
) -> Path:
    """Train the scene network on composites of the photos in `data`; return the quantised weights' path."""
    checkpoint = out / "last.ckpt"
    if resume:
        _check_resumable(checkpoint, recipe)
    stills = Stills(data, SIDE)
    cv2.setNumThreads(1)  # the workers are the parallel part
    checks = check_batches(stills, min(recipe.steps, 16), recipe.batch)
    cores = os.cpu_count() or 1
    workers = min(cores // 2, 16) if workers is None else workers
    torch.set_num_threads(max(cores - workers, 1))
    for name in ("lightning.pytorch", "lightning.fabric", "lightning.pytorch.utilities.rank_zero"):
        logging.getLogger(name).setLevel(logging.ERROR)
    seed_everything(recipe.seed, verbose=False)
    task = SceneTask(recipe)
    try:
        trainer = Trainer(
            accelerator=device,
            devices=1,
            precision="bf16-mixed" if _has_bfloat16(device) else "32-true",
            max_epochs=math.ceil(recipe.steps / ROUND),
            callbacks=[
                _Recorder(task, out, on_step),
                ModelCheckpoint(out, "last", enable_version_counter=False),
            ],
            logger=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            num_sanity_val_steps=0,
        )
    except (MisconfigurationException, ValueError):
        raise MosegError(f"device {device}: not available here") from None
    if not resume:
        claim_folder(out, lambda name: name in FILES, overwrite)
    batches = DataLoader(
        Batches(stills, recipe.batch, recipe.seed),
        batch_size=None,
        sampler=NextRound(task),
        num_workers=workers,
        persistent_workers=workers > 0,  # they hold the decoded photos
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")
        trainer.fit(
            task,
            batches,
            DataLoader(checks, batch_size=None),  # type: ignore[arg-type]
            ckpt_path=checkpoint if resume else None,
            weights_only=True,
        )
    settle_norms(task.network, Batches(stills, recipe.batch, recipe.seed), recipe.steps)
    for name, quantised in (("scene-float.onnx", False), ("scene.onnx", True)):
        with whole(out / name) as path:
            export(task.network, path, quantised=quantised)
    return out / "scene.onnx"


def settle_norms(network: SceneNetwork, batches: Batches, steps: int) -> None:
    """Training leaves batch norm with the statistics of its last few batches; take them from many."""
    network.cpu().train()
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.reset_running_stats()
            module.momentum = None
    with torch.no_grad():
        for step in range(min(steps, SETTLING_STEPS)):
            network(*batches[step][:4])


def _has_bfloat16(device: str) -> bool:
    """Where it is native it trains two or three times as fast; where it is emulated, slower."""
    if device != "cpu" and torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device in ("auto", "cpu") and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _check_resumable(checkpoint: Path, recipe: Recipe) -> None:
    if not checkpoint.is_file():
        raise MosegError(f"{checkpoint}: no checkpoint to resume from")
    try:
        stored = torch.load(checkpoint, "cpu", weights_only=True)["moseg"]
    except (RuntimeError, pickle.UnpicklingError, EOFError, KeyError, IndexError, OSError):
        raise MosegError(f"{checkpoint}: damaged, or not a checkpoint of moseg train") from None
    if stored["format"] != CHECKPOINT_FORMAT:
        raise MosegError(f"{checkpoint}: has format {stored['format']}, which needs a newer moseg")
    for name, value in asdict(recipe).items():
        if stored[name] != value:
            raise MosegError(f"{checkpoint}: was started with --{name} {stored[name]}, not {value}")


class _Recorder(Callback):
    def __init__(self, task: SceneTask, out: Path, on_step: Callable[[int], None]):
        self.task, self.out, self.on_step = task, out, on_step

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, *_: Any, **__: Any) -> None:
        self.on_step(self.task.done)

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        checkpoint["moseg"] = {"format": CHECKPOINT_FORMAT, **asdict(self.task.recipe)}
        _draw_curves(self.task.curves, self.out)


def _draw_curves(curves: list[dict[str, float]], out: Path) -> None:
    write_csv(
        out / "curves.csv", list(curves[0]), ({k: round(v, 5) for k, v in point.items()} for point in curves)
    )
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    for axes, names in zip(figure.subplots(1, 2), (("loss", "check_loss"), ("check_f",)), strict=True):
        for name in names:
            axes.plot(
                [point["step"] for point in curves], [point[name] for point in curves], ".-", label=name
            )
        axes.set_xlabel("step")
        axes.legend()
        axes.grid(alpha=0.3)
    with whole(out / "curves.png") as path:
        figure.savefig(path, format="png")
