"""MUSTAN with and without each of its parts, and ISD, at one small budget. Needs the `train` extra.

The networks of a seed learn from the same batches, which are made once.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import fmean

import torch
from measuring import row

from moseg.arrays import size_of
from moseg.data.labelled import find_videos
from moseg.evaluation.metrics import Counts
from moseg.methods.logits import Logits, to_levels
from moseg.training.frame_cache import FrameCache
from moseg.training.mustan import MustanTask
from moseg.training.recipes import Recipe
from moseg.training.training_data import TrainingData, choose_frames

SEEDS = (0, 1, 2)
SCORED = 15  # frames of each video
VARIANTS = [  # method, the part left out, and whether ISD is shown
    ("mustan1", None, True),
    ("mustan1", "frm", True),
    ("mustan2", None, True),
    ("mustan2", "fusion", True),
    ("mustan2", "rlim", True),
    ("mustan2", None, False),
]


def scored_windows(folder, scratch):
    """Return, for each video, some windows of frames with their ground truth."""
    config, videos = Recipe.of("mustan2").config(), []
    for index, footage in enumerate(choose_frames(find_videos(folder), None, SCORED, 0, seed=0)):
        size = config.frame_size(footage.video.size)
        cache = FrameCache(footage, size, config.window * config.spacing, 1, scratch / str(index))
        windows = (cache.window(place, config.window, config.spacing) for place in footage.packed)
        videos.append(
            [
                (
                    torch.stack([torch.from_numpy(cache.frame(at, size)) for at in places]),
                    footage.labels(places[0]),
                )
                for places in windows
            ]
        )
    return videos


def fit(task, batches):
    parts = task.configure_optimizers()
    for batch in batches:
        task.compute_loss(batch).loss.backward()
        torch.nn.utils.clip_grad_norm_(task.parameters(), 1)
        parts["optimizer"].step()
        parts["optimizer"].zero_grad()
        parts["lr_scheduler"]["scheduler"].step()
    task.eval()


@torch.inference_mode()
def f_measure(task, windows):
    counts = Counts()
    for frames, labels in windows:
        logits = task.network(frames, torch.arange(len(frames))[None])[0].numpy() + task.lean
        counts += Counts.of(Logits(to_levels(logits), size_of(labels)).mask(), labels)
    return counts.metrics()["f"]


def main(scratch):
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("stills", "isd", "test"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--steps", type=int, default=120)
    given = parser.parse_args()
    videos, usual = scored_windows(given.test, scratch), Recipe.of("mustan2", steps=given.steps)
    data = {True: TrainingData([given.stills, given.isd], usual), False: TrainingData([given.stills], usual)}
    batches = {}
    row(f"F on {given.test.name}", *(f"seed {seed}" for seed in SEEDS), "mean")
    for method, without, isd in VARIANTS:
        scores = []
        for seed in SEEDS:
            torch.manual_seed(seed)
            task = MustanTask(Recipe.of(method, steps=given.steps, seed=seed, without=without), None)
            task.plan(data[isd])
            if (seed, isd) not in batches:
                source = task.batches(data[isd], Path(tempfile.mkdtemp(dir=scratch)))
                batches[seed, isd] = [source[step] for step in range(given.steps)]
            fit(task, batches[seed, isd])
            scores.append(fmean(f_measure(task, windows) for windows in videos))
        lacking = without if isd else "ISD"
        row(
            f"  {method} without {lacking}" if lacking else f"  {method}",
            *(f"{f:.3f}" for f in (*scores, fmean(scores))),
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
