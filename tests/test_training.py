"""The compositor, and `moseg train` from a COCO folder through to a network that segments."""

import csv
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import street
import torch
from pycocotools import mask as coco_masks

import moseg
from moseg.data.composites import SIDE, compose
from moseg.data.stills import Stills
from moseg.methods.scene.loading import load
from moseg.methods.scene.network import SceneNetwork
from moseg.methods.scene.runtime import DEFAULT_WEIGHTS, CpuNetwork, Weights
from moseg.training import run, task
from moseg.training.averaging import average
from moseg.training.recipes import Recipe
from moseg.training.scene import SceneTask
from moseg.training.training_data import TrainingData

RECIPE = Recipe(steps=30, batch=4, rate=4e-3, seed=1)
CPU = run.Hardware("cpu", workers=0, precision="32")  # "auto" takes bfloat16 on some CPUs


def stack(samples):
    return [torch.from_numpy(np.stack(parts)) for parts in zip(*samples, strict=True)]


def write_coco(folder, photos="images", labels="instances.json", run_length=False):
    images, notes = [], []
    for place in (folder / photos, (folder / labels).parent):
        place.mkdir(parents=True, exist_ok=True)
    for index, mover in enumerate((street.CAST[0], street.CAST[2], street.CAST[5], street.CAST[6])):
        image, mask = street.render(2, [mover], seed=index)
        cv2.imwrite(str(folder / photos / f"{index}.jpg"), image)
        shape = [cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0][0].ravel().tolist()]
        if run_length:
            shape = coco_masks.encode(np.asfortranarray(mask // 255))
            shape["counts"] = shape["counts"].decode()
        images.append({"id": index, "file_name": f"{index}.jpg", "width": 640, "height": 360})
        notes.append({"image_id": index, "bbox": cv2.boundingRect(mask), "segmentation": shape})
    (folder / labels).write_text(json.dumps({"images": images, "annotations": notes}))
    return folder


@pytest.fixture(scope="module")
def coco(tmp_path_factory):
    return write_coco(tmp_path_factory.mktemp("coco"))


@pytest.fixture(scope="module", autouse=True)
def short_rounds():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(task, "ROUND", 12)
        yield


@pytest.fixture(scope="module")
def trained(coco, tmp_path_factory):
    return run.train([coco], tmp_path_factory.mktemp("run"), RECIPE, CPU).weights.parent


def test_the_result_is_averaged_with_related_weights(coco, tmp_path):
    released = Path(__file__).with_name("released") / "scene.onnx"
    still = Recipe(steps=1, batch=2, rate=0)
    mean = run.train([coco], tmp_path, still, CPU, start=DEFAULT_WEIGHTS, relatives=[released]).weights
    first, second, found = (load(path).stem.norm.bias for path in (DEFAULT_WEIGHTS, released, mean))
    assert not torch.allclose(first, second, atol=0.01)
    assert torch.allclose(found, (first + second) / 2, atol=1e-4)
    with pytest.raises(moseg.MosegError, match="needs --weights"):
        run.train([coco], tmp_path / "new", still, CPU, relatives=[released])


def test_the_mean_of_a_network_and_itself_gives_its_logits(coco, trained):
    network = SceneNetwork().eval()
    network.load_state_dict(parameters(trained))
    inputs = stack([compose(Stills(coco, SIDE), np.random.default_rng(0))])[:4]
    assert torch.allclose(average([network] * 2).eval()(*inputs)[0], network(*inputs)[0], atol=0.01)


def parameters(folder):
    stored = torch.load(folder / "last.ckpt", weights_only=True)["state_dict"]
    return {name.removeprefix("network."): value for name, value in stored.items()}


@pytest.mark.parametrize(
    "layout",
    [
        {"photos": "train2017", "labels": "annotations/instances_train2017.json"},
        {"photos": "train", "labels": "train/_annotations.coco.json", "run_length": True},
    ],
)
def test_layouts(tmp_path, layout):
    stills = Stills(write_coco(tmp_path, **layout), SIDE)
    assert (len(stills.backgrounds), len(stills.outlines)) == (4, 4)
    assert 0.2 < stills.cutout(np.random.default_rng(0))[..., 3].mean() / 255 < 0.9


def test_composites_are_seeded_and_mark_what_changed(coco):
    stills = Stills(coco, SIDE)
    samples = [compose(stills, np.random.default_rng(seed)) for seed in range(150)]
    assert all(map(np.array_equal, samples[7], compose(stills, np.random.default_rng(7))))
    now, _, background, spread, foreground, ghost = (part.numpy() for part in stack(samples))
    assert np.isfinite(spread).all() and spread.min() > 0
    change = np.abs(now.astype(int) - background).mean(3)[:, ::4, ::4]
    moving, left = foreground[:, ::2, ::2] > 0.9, ghost > 0.9
    usual = np.median(change[~moving & ~left])
    assert min(np.median(change[moving & ~left]), np.median(change[left & ~moving])) > 2 * usual


def test_it_learns_and_draws_curves(trained):
    curves = list(csv.DictReader((trained / "curves.csv").read_text().splitlines()))
    assert [point["step"] for point in curves] == ["12", "24", "30"]
    assert float(curves[-1]["check_loss"]) < float(curves[0]["check_loss"])
    assert cv2.imread(str(trained / "curves.png")) is not None


@pytest.mark.parametrize(("name", "tolerance"), [("scene-float.onnx", 0.005), ("scene.onnx", 0.3)])
def test_exports_agree_with_pytorch(coco, trained, name, tolerance):
    sample = compose(Stills(coco, SIDE), np.random.default_rng(3))
    again, training_data = SceneTask(RECIPE, None), TrainingData([coco], RECIPE)
    again.network.load_state_dict(parameters(trained))
    again.plan(training_data)
    again.settle_norms(again.batches(training_data, Path()))
    network = again.network.eval()
    exported = CpuNetwork(Weights(trained / name))(*sample[:4])
    for ours, theirs in zip(exported, network(*stack([sample])[:4]), strict=True):
        assert np.abs(ours - theirs[0].detach().numpy()).mean() < tolerance * theirs.std().item()
    assert b"network.py" not in (trained / name).read_bytes()


def test_the_shipped_network_is_read_back_into_pytorch(coco):
    sample = compose(Stills(coco, SIDE), np.random.default_rng(3))
    shipped = CpuNetwork(Weights())(*sample[:4])
    for ours, theirs in zip(shipped, load(DEFAULT_WEIGHTS).eval()(*stack([sample])[:4]), strict=True):
        assert np.abs(ours - theirs[0].detach().numpy()).mean() < 0.1 * ours.std()


def test_a_resumed_run_ends_as_a_whole_one(coco, trained, tmp_path, monkeypatch):
    monkeypatch.setattr(SceneTask, "export", lambda *_: None)  # slow, and the checkpoints are compared

    def fail(done, _):
        if done == 17:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        run.train([coco], tmp_path, RECIPE, CPU, on_step=fail)
    steps = []
    run.train([coco], tmp_path, RECIPE, CPU, resume=True, on_step=lambda done, _: steps.append(done))
    assert steps == list(range(13, 31))
    torch.testing.assert_close(parameters(tmp_path), parameters(trained))
    assert (tmp_path / "curves.csv").read_text() == (trained / "curves.csv").read_text()


def test_an_earlier_run_is_kept(coco, trained):
    with pytest.raises(moseg.MosegError, match="already holds results"):
        run.train([coco], trained, RECIPE, CPU)
    with pytest.raises(moseg.MosegError, match="was started with --seed 1"):
        run.train([coco], trained, Recipe(30, 4, 4e-3, 2), CPU, resume=True)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda: Path("instances.json").unlink(), "holds no COCO"),
        (lambda: Path("instances.json").write_text("{}"), "'images' is missing"),
        (lambda: Path("instances.json").write_text('{"images": ['), "not in COCO's format"),
        (
            lambda: Path("instances.json").write_text(
                Path("instances.json").read_text().replace("640,", "Infinity,")
            ),
            "infinity",
        ),
        (lambda: Path("images/2.jpg").unlink(), "no file matches the image 2.jpg"),
    ],
)
def test_bad_data(tmp_path, spoil, cause):
    write_coco(tmp_path)
    spoil()
    with pytest.raises(moseg.MosegError, match=cause):
        run.train([tmp_path], tmp_path / "run", RECIPE, CPU)
    assert not (tmp_path / "run").exists()


def test_a_device_that_is_not_there(coco):
    with pytest.raises(moseg.MosegError, match="abacus"):
        run.train([coco], Path("run"), RECIPE, run.Hardware("abacus"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_on_a_gpu(coco, video, tmp_path):
    weights = run.train([coco], tmp_path, RECIPE, run.Hardware("cuda", workers=2)).weights
    assert len(list(moseg.segment(video, weights=weights))) == 60
