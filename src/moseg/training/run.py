"""A training run, from the checks of its inputs to its weights and their scores."""

import logging
import math
import os
import tempfile
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import cv2
import torch
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch import Callback, Trainer, seed_everything
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.utilities import rank_zero_only
from torch.utils.data import DataLoader

from moseg.data.frame_lists import Chosen, write_frame_list
from moseg.errors import MosegError
from moseg.methods.devices import torch_device
from moseg.storage.files import check_writable
from moseg.storage.output_dir import OutputDir
from moseg.threads import cores
from moseg.training.recipes import Recipe
from moseg.training.record import RunRecorder, check_resumable
from moseg.training.task import NextRound, Task
from moseg.training.training_data import TrainingData

FILES = ("last.ckpt", "curves.csv", "curves.png", "aside.csv")
RUN = "run"  # the manifest's entry
PRECISIONS = {"32": "32-true", "16": "16-mixed", "bf16": "bf16-mixed"}


@dataclass(frozen=True)
class Hardware:
    """Where a run trains, and in what precision."""

    device: str = "auto"
    devices: int = 1  # on each machine
    nodes: int = 1
    workers: int | None = None  # for each device
    precision: str = "auto"


@dataclass(frozen=True)
class Outcome:
    """A finished run's weights, and the frames that it kept aside."""

    weights: Path
    start: Path | None  # the weights that the run began with
    aside: Chosen


def train(
    data: Sequence[Path],
    out: Path,
    recipe: Recipe,
    hardware: Hardware,
    *,
    start: Path | None = None,
    relatives: Sequence[Path] = (),
    frame_list: Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    on_step: Callable[[int, int], None] = lambda done, total: None,
) -> Outcome | None:
    """Train on COCO folders and labelled videos. Of several processes, only the first returns an outcome."""
    for name in ("lightning.pytorch", "lightning.fabric", "lightning.pytorch.utilities.rank_zero"):
        logging.getLogger(name).setLevel(logging.ERROR)
    if recipe.batch % (processes := hardware.devices * hardware.nodes):
        raise MosegError(f"--batch: {recipe.batch} cannot be split between {processes} processes")
    cv2.setNumThreads(1)  # the workers are the parallel part
    share = max(cores() // hardware.devices, 1)
    workers = min(share // 2, 16) if hardware.workers is None else hardware.workers
    torch.set_num_threads(max(share - workers, 1))
    seed_everything(recipe.seed, verbose=False)
    task = _task(recipe, start, relatives)
    ours = (*FILES, *task.files)
    for used in filter(None, (start, *relatives)):
        if used.resolve().parent == out.resolve() and used.name in ours:
            raise MosegError(f"{used}: would be replaced by the run that uses it; choose another --out")
    folder = OutputDir(out, overwrite or resume)
    if not _is_follower():
        check_writable(out)
        folder.check_free(RUN, (out / name for name in ours))
    training_data = TrainingData(data, recipe, frame_list)
    task.plan(training_data)
    recorder, checkpoint = RunRecorder(task, training_data, out, on_step), out / "last.ckpt"
    if resume:
        check_resumable(checkpoint, recorder.header, task)
    trainer = _trainer(task, hardware, [recorder, ModelCheckpoint(out, "last", enable_version_counter=False)])
    aside = {footage.video: footage.aside for footage in training_data.footage if footage.aside}
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="moseg-"))
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module="lightning")
        batches = task.batches(training_data, Path(scratch))
        batches.rank, batches.ranks = trainer.global_rank, processes
        checks = batches.checks()
        if not _is_follower():
            stack.enter_context(folder)
            if not resume:
                folder.check_free(RUN)  # another run may have ended meanwhile
                stack.enter_context(folder.updating(RUN, ours))
        trainer.fit(
            task,
            # Persistent workers hold the decoded photos.
            DataLoader(
                batches,
                None,
                sampler=NextRound(task),
                num_workers=workers,
                persistent_workers=workers > 0,
                pin_memory=trainer.strategy.root_device.type == "cuda",
            ),
            DataLoader(checks, None),  # type: ignore[arg-type]
            ckpt_path=checkpoint if resume else None,
            weights_only=True,
        )
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            torch.distributed.destroy_process_group()
        if not trainer.is_global_zero:
            return None
        task.settle_norms(batches)
        task.export(out)
        if aside:
            write_frame_list(out / "aside.csv", aside)
    return Outcome(out / task.files[0], task.start, aside)


def _is_follower() -> bool:
    """Tell whether this is any process of a distributed run but the first, which alone writes."""
    return bool(getattr(rank_zero_only, "rank", 0)) or os.environ.get("NODE_RANK", "0") != "0"


def _task(recipe: Recipe, start: Path | None, relatives: Sequence[Path]) -> Task:
    if recipe.method == "scene":
        from moseg.training.scene import SceneTask

        return SceneTask(recipe, start, relatives)
    from moseg.training.mustan import MustanTask

    return MustanTask(recipe, start)


def _trainer(task: Task, hardware: Hardware, callbacks: list[Callback]) -> Trainer:
    device = hardware.device
    if device in ("auto", "cuda") and torch.cuda.is_available():  # the card may be too old for PyTorch
        device = torch_device(None if device == "auto" else device).type
    precision = _best_precision(device) if hardware.precision == "auto" else hardware.precision
    if precision not in PRECISIONS:
        raise MosegError(f"precision {precision!r}: unknown; choose from auto, {', '.join(PRECISIONS)}")
    try:
        return Trainer(
            accelerator=device,
            devices=hardware.devices,
            num_nodes=hardware.nodes,
            strategy="ddp" if hardware.devices * hardware.nodes > 1 else "auto",
            use_distributed_sampler=False,
            precision=PRECISIONS[precision],  # type: ignore[arg-type]
            max_epochs=math.ceil(task.steps / task.round),
            gradient_clip_val=None if task.recipe.preset == "paper" else 1.0,
            benchmark=True,  # every batch has one shape
            callbacks=callbacks,
            logger=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            num_sanity_val_steps=0,
        )
    except (MisconfigurationException, ValueError):
        count = f"{hardware.devices} of them are " if hardware.devices > 1 else ""
        raise MosegError(f"device {hardware.device}: {count}not available here") from None


def _best_precision(device: str) -> str:
    """Native bfloat16 trains two or three times as fast; an emulated one is slower than float32."""
    if device != "cpu" and torch.cuda.is_available():
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "16"
    return "bf16" if device in ("auto", "cpu") and torch.cpu.get_capabilities().get("avx512_bf16") else "32"
