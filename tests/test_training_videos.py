"""Training on labelled videos: what is chosen and shown, the presets, and several processes."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from footage import (
    assert_refused,
    moseg_command,
    moseg_here,
    number_on,
    numbered,
    spare_port,
    write_images,
    write_labelled,
    write_video,
)
from test_training import CPU, write_coco

import moseg
from moseg.data.frame_lists import read_frame_list, write_frame_list
from moseg.data.labelled import find_videos
from moseg.methods.mustan import weights
from moseg.methods.mustan.runtime import shipped
from moseg.methods.scene.runtime import DEFAULT_WEIGHTS
from moseg.training import run
from moseg.training.mustan import MustanTask, WindowBatches
from moseg.training.recipes import Recipe
from moseg.training.task import cross_entropy, tversky
from moseg.training.training_data import IGNORED, TrainingData, target_of


@pytest.fixture
def door(clip):
    """A camera whose owner wants the lower half ignored, which no shipped network does."""
    truths = {number: clip[1][number - 1] * (np.arange(180) < 130)[:, None] for number in range(3, 61, 6)}
    return write_labelled(Path("door"), clip[0], {n: truth.astype(np.uint8) for n, truth in truths.items()})


def test_the_papers_recipe():
    recipe = Recipe.of("mustan2", "paper")
    assert (recipe.epochs, recipe.batch, recipe.rate, recipe.frames, recipe.aside) == (40, 8, 1e-4, 200, 0.1)
    assert recipe.config().frame_size((720, 576)) == (480, 320)
    write_labelled(Path("a"), numbered(210, (16, 12)), [np.zeros((12, 16), np.uint8)] * 210)
    training_data, task = TrainingData([Path("a")], recipe), MustanTask(Recipe.of("unet", "paper"), None)
    assert (len(training_data.examples), len(training_data.aside), training_data.steps) == (180, 20, 40 * 23)
    task.plan(training_data)
    assert [task.share_of_rate(step) for step in (0, 20 * 23 - 1, 20 * 23, 40 * 23 - 1)] == [1, 1, 0.1, 0.1]
    assert type(task.configure_optimizers()["optimizer"]) is torch.optim.Adam


def test_the_loss_ignores_unlabelled_pixels():
    labels = np.array([[255, 255, 0, 50, 85, 170]], np.uint8)
    target = torch.from_numpy(target_of(labels, (6, 1)))[None]
    assert target.tolist() == [[[1, 1, 0, 0, IGNORED, IGNORED]]]
    for unlabelled in (-30.0, 30.0):
        logits = torch.tensor([[[30, -30, 30, 30, unlabelled, unlabelled]]])
        assert tversky(logits, target, 0.7, 0).item() == pytest.approx(1 - 1 / (1 + 0.3 * 2 + 0.7 * 1))
        assert cross_entropy(logits, target).item() == pytest.approx(90 / 4)


def test_windows_stay_in_their_video_and_an_epoch_shows_each_frame_once():
    frames, blank = numbered(140), np.zeros((96, 128), np.uint8)
    write_labelled(Path("set/a"), frames[:40], [blank] * 40)
    Path("set/b").mkdir()
    write_video(Path("set/b/input.mp4"), frames[100:])
    write_images(Path("set/b/groundtruth"), [blank] * 40)
    recipe = Recipe.of("mustan2", "paper", frames=10, aside=0.2, spacing=0.2, batch=4)
    training_data = TrainingData([Path("set")], recipe)
    Path("scratch").mkdir()
    batches, windows = WindowBatches(training_data, recipe, recipe.config(), Path("scratch")), []
    for step in range(training_data.epoch):
        images, indices, _ = batches[step]
        windows += [[number_on(images[index].numpy()) for index in row] for row in indices]
    firsts = {"a": 0, "b": 100}
    assert sorted(w[0] for w in windows) == [
        firsts[f.video.name] + place for f, place in training_data.examples
    ]
    assert not {(f, place) for f, place in training_data.aside} & set(training_data.examples)
    for now, *earlier in windows:
        assert {number // 100 for number in earlier} == {now // 100}
        assert now % 100 < 10 or earlier == pytest.approx([now - 5, now - 10], abs=1)


@pytest.mark.parametrize("method", ["scene", "mustan2"])
def test_tuning_to_a_camera(door, method):
    options = "--preset=tune", "--steps=50", "--rate=0.004", "--batch=2", "--workers=1", "--precision=32"
    printed = moseg_here("train", door, "--method", method, *options)
    before, after = (float(line.split()[-1]) for line in printed.splitlines()[-2:])
    assert after > before + 0.05
    options = "--weights", printed.split()[1], "--frames", f"runs/{method}/aside.csv"
    assert float(moseg_here("evaluate", door, "--method", method, *options).split()[-1]) == after


def test_the_papers_size_trains_on_a_mix_in_half_precision(door, monkeypatch):
    for module in ("moseg.methods.mustan.config", "moseg.training.mustan"):
        monkeypatch.setattr(f"{module}.PAPER_FRAME", (64, 32))  # bfloat16 is slow where it is emulated
    recipe, hardware = (
        Recipe.of("mustan2", "paper", steps=1, batch=2),
        run.Hardware("cpu", workers=0, precision="bf16"),
    )
    outcome = run.train([door, write_coco(Path("coco"))], Path("run"), recipe, hardware)
    network = weights.read(outcome.weights, "mustan2")
    first, second, _ = (encoder[0].conv1.weight for encoder in network.encoders)
    assert 0 < (first - second).abs().max() < 1e-3  # both began as ImageNet's, and each has learnt


@pytest.mark.parametrize("option", ["--devices=2", "--nodes=2"])
def test_two_processes_learn_what_one_does(door, option, monkeypatch):
    """Norms are frozen in tuning, so splitting a batch changes next to nothing."""
    monkeypatch.setattr("moseg.training.mustan.export", lambda _, path: path.touch())  # it takes seconds
    run.train([door], Path("one"), Recipe.of("mustan2", "tune", steps=3, batch=2, aside=0), CPU)
    env = os.environ | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(spare_port())}
    command = [sys.executable, "-m", "moseg", "train", door, "--method=mustan2", "--preset=tune", option]
    command += [
        "--steps=3",
        "--batch=2",
        "--aside=0",
        "--device=cpu",
        "--workers=0",
        "--precision=32",
        "--out=two",
    ]
    nodes = [
        subprocess.Popen(
            command, env=env | {"NODE_RANK": rank, "GLOO_SOCKET_IFNAME": "lo"}, stdout=subprocess.PIPE
        )
        for rank in ("01" if "nodes" in option else "0")
    ]
    assert b"".join(node.communicate(timeout=200)[0] for node in nodes).count(b"weights:") == 1
    assert not any(node.returncode for node in nodes)
    start, one, two = (
        torch.cat([p.flatten() for p in weights.read(path, "mustan2").parameters()])
        for path in (shipped("mustan2"), Path("one/mustan2.safetensors"), Path("two/mustan2.safetensors"))
    )
    assert (two - one).norm() < 0.05 * (one - start).norm()


@pytest.mark.parametrize(
    ("spoil", "options", "cause"),
    [
        (lambda: Path("door/groundtruth").rename("door/masks"), {}, "door: has no groundtruth"),
        (
            lambda: write_images(Path("door/groundtruth"), numbered(1), "gt{:06d}.png", 99),
            {},
            "matches none of the frames",
        ),
        (
            lambda: write_images(
                Path("door/groundtruth"), [np.zeros((96, 128), np.uint8)], "gt{:06d}.png", 57
            ),
            {},
            "is 320x180, but its ground truth is 128x96",
        ),
        (lambda: Path("list").write_text("door,4"), {"frame_list": Path("list")}, "no labels for frame 4"),
        (lambda: None, {"start": shipped("unet")}, "holds weights for unet"),
        (lambda: None, {"start": DEFAULT_WEIGHTS}, "not the mustan2.safetensors"),
        (
            lambda: Path("cut").write_bytes(shipped("mustan2").read_bytes()[:9999]),
            {"start": Path("cut")},
            "damaged",
        ),
        (lambda: None, {"resume": True}, "no checkpoint to resume"),
    ],
)
def test_mistakes_are_told_before_training(door, spoil, options, cause):
    spoil()
    with pytest.raises(moseg.MosegError, match=cause):
        run.train([door], Path("run"), Recipe.of("mustan2", "tune"), CPU, **options)
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--method knn", "cannot be trained"),
        ("--method unet --window 3", "sees one frame"),
        ("--method mustan2 --without frm", "without fusion or rlim"),
        ("--method mustan1 --spacing 0", "spacing"),
        ("--preset paper", "scene: has no paper preset"),
        ("--layer gat", "does not apply to scene"),
        ("--method graphimos --steps 5", "does not apply to graphimos"),
    ],
)
def test_bad_options(options, cause):
    assert_refused(moseg_command("train", ".", *options.split()), cause)


@pytest.mark.parametrize(
    "text",
    [
        "door,3\ndoor,9",
        '\ufeffVideo,Frame\r\n"door", 003\r\n,\r\ndoor,9,\r\n',
        "door;3\ndoor;9\n",
        "note,frame,video\nrain,3.0,door\n,9,door",
        "door\t3\ndoor\t9",
    ],
)
def test_frame_lists_as_people_save_them(door, text):
    Path("list.csv").write_bytes(text.encode())
    chosen = read_frame_list(Path("list.csv"), videos := find_videos(door))
    assert chosen == {videos[0]: {2, 8}}
    write_frame_list(Path("again.csv"), chosen)
    assert read_frame_list(Path("again.csv"), videos) == chosen


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "lists no frames"),
        ("gate,3", "line 1: no video"),
        ("\ndoor,61", "line 2: door has no frame 61"),
        ("door 3", "line 1: must be"),
    ],
)
def test_bad_frame_lists(door, text, cause):
    Path("list.csv").write_text(text)
    with pytest.raises(moseg.MosegError, match=cause):
        read_frame_list(Path("list.csv"), find_videos(door))
