"""MUSTAN's networks, its window of frames, and its weights."""

import hashlib
import itertools
import json
import re
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from footage import assert_refused, crossings, f_measure, moseg_command, street_clip, write_video
from safetensors.torch import save_file

import moseg
from moseg.methods.mustan import weights
from moseg.methods.mustan.blocks import FRM, RLIM, FusionBlock
from moseg.methods.mustan.config import PARTS, SINGLE_FRAME, ModelConfig
from moseg.methods.mustan.module import METHODS, SIZES, Mustan
from moseg.methods.mustan.networks import NETWORKS, build
from moseg.methods.mustan.runtime import shipped
from moseg.methods.scene.runtime import DEFAULT_WEIGHTS
from moseg.training.recipes import Recipe

PAGE = Path(__file__).parents[1] / "docs/mustan.md"
RELEASED = Path(__file__).with_name("released") / "unet.safetensors"
RELEASED_LAYERS = {
    "mustan1": "deab26a83894",
    "mustan2": "afabc0c4b82f",
}  # of the names and shapes in its files


def design_of(method, compact, window=3):
    return ModelConfig.new(method, compact, 1 if method in SINGLE_FRAME else window, 1.0)


@pytest.mark.parametrize(("method", "millions"), [("mustan1", 55.13), ("mustan2", 40.85)])
def test_the_papers_size(method, millions):
    network = build(design_of(method, compact=False), pretrained=False)
    assert sum(p.numel() for p in network.parameters()) / 1e6 == pytest.approx(millions, rel=0.1)


@pytest.mark.parametrize(("method", "compact"), list(itertools.product(NETWORKS, (False, True))))
def test_every_weight_and_frame_counts_and_survives_a_file(method, compact):
    network = build(design_of(method, compact, window=2))
    frames = torch.randint(256, (3, 64, 96, 3), dtype=torch.uint8, generator=torch.manual_seed(0))
    windows = torch.tensor([[0, 1], [0, 2]])[:, : network.config.window]
    network(frames, windows).square().mean().backward()
    assert [name for name, p in network.named_parameters() if p.requires_grad and p.grad is None] == []
    logits = network.eval()(frames, windows)
    assert logits.shape == (2, 64, 96)
    assert torch.equal(logits[0], logits[1]) == (method in SINGLE_FRAME)
    weights.write(network, Path("a.safetensors"))
    torch.testing.assert_close(weights.read(Path("a.safetensors"), method).eval()(frames, windows), logits)


@pytest.mark.parametrize("method", NETWORKS)
def test_openvino_gives_pytorchs_masks(method, clip):
    ours, theirs = (
        [f.mask for f in moseg.segment(clip[0][::8], method=method, live=True, fps=0.5, device=device)]
        for device in ("cpu", "torch")
    )
    assert np.any(ours) and f_measure(ours, theirs) > 0.999


@pytest.mark.parametrize(
    ("method", "without"), [(method, part) for method in PARTS for part in PARTS[method]]
)
def test_a_part_can_be_left_out(method, without):
    network = build(Recipe.of(method, without=without).config(), pretrained=False).eval()
    kinds = {"frm": FRM, "fusion": FusionBlock, "rlim": RLIM}
    left = [part for part in PARTS[method] if any(isinstance(m, kinds[part]) for m in network.modules())]
    assert left == [part for part in PARTS[method] if part != without]
    frames = torch.randint(256, (4, 32, 32, 3), dtype=torch.uint8, generator=torch.manual_seed(0))
    assert not torch.equal(*network.train()(frames, torch.tensor([[0, 1, 2], [0, 1, 3]])))


def rewritten(change):
    network = weights.read(shipped("mustan2"), "mustan2")
    tensors = {name: tensor.contiguous() for name, tensor in network.state_dict().items()}
    header = {"format": 1, **vars(network.config)}
    change(tensors, header)
    save_file(tensors, "bad", {"moseg": json.dumps(header)})


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: None, "no such weights file"),
        (lambda: Path("bad").write_bytes(shipped("mustan2").read_bytes()[:-9]), "damaged"),
        (lambda: Path("bad").write_bytes(shipped("mustan1").read_bytes()), "for mustan1, not for"),
        (lambda: Path("bad").write_bytes(DEFAULT_WEIGHTS.read_bytes()), "not the mustan2.safetensors"),
        (lambda: Path("bad").write_bytes(RELEASED.read_bytes()), "for unet, not for"),
        (lambda: Path("bad").write_bytes(RELEASED.read_bytes()[:-9]), "damaged"),
        (lambda: Path("bad").write_bytes(b""), "damaged"),
        (lambda: torch.save({"code": Path}, "bad"), "not the mustan2.safetensors"),
        (lambda: rewritten(lambda tensors, _: tensors.popitem()), "damaged"),
        (lambda: rewritten(lambda tensors, _: tensors["decoder.head.bias"].fill_(np.nan)), "damaged"),
        (lambda: rewritten(lambda _, header: header.update(format=2)), "needs a newer moseg"),
    ],
)
def test_bad_weights(make, cause):
    make()
    with pytest.raises(moseg.MosegError, match=f"bad: .*{cause}"):
        moseg.Segmenter("mustan2", weights="bad")


def test_an_encoder_that_cannot_be_fetched(video, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", "empty")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    result = moseg_command("segment", video, "--method", "unet", "--weights", RELEASED)
    assert_refused(result, "resnet18", "cannot be fetched")


def test_a_missing_extra_names_the_command(monkeypatch):
    monkeypatch.delitem(sys.modules, "moseg.methods.mustan.torch_runner", raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(moseg.MosegError, match=r"unet.safetensors needs torch.*pip install '.\[mustan\]'"):
        moseg.Segmenter("unet", weights=RELEASED)


def as_clip(frames):
    return torch.from_numpy(np.array(frames)).flip(3).permute(0, 3, 1, 2)[None] / 255


@pytest.mark.parametrize("method", ["mustan1", "mustan2"])
@pytest.mark.parametrize("size", [(320, 180), (1001, 563)])
def test_the_module_gives_the_methods_masks(method, size):
    model = Mustan.pretrained(method)
    frames = [cv2.resize(frame, size) for frame in street_clip(4, rate=1)[0]]
    expected = [f.mask for f in moseg.segment(frames, method=method, live=True, fps=1 / model.spacing)][2:]
    clips = torch.cat([as_clip(frames[:3]), as_clip(frames[1:])])
    with torch.no_grad():
        logits, backwards = model(clips), model(clips.flip(1))
    assert logits.shape == (2, 1, *size[::-1])
    assert f_measure(logits[:, 0].numpy(), expected) > 0.995
    assert f_measure(backwards[:, 0].numpy(), expected) < 0.7


@pytest.mark.slow
@pytest.mark.parametrize(("method", "size"), list(itertools.product(METHODS, SIZES)))
def test_the_module_learns_and_its_file_serves_the_method(method, size, clip):
    model = Mustan.untrained(method, size, window=2, spacing=1, imagenet=size == "compact", resize=False)
    assert model.network.config == design_of(method, size == "compact", window=2)
    clips = torch.rand(2, 2, 3, 64, 96, generator=torch.manual_seed(0), requires_grad=True)
    optimizer, losses = torch.optim.SGD(model.parameters(), 1e-3), []
    for _ in range(2):
        optimizer.zero_grad()
        losses.append(model(clips).square().mean())
        losses[-1].backward()
        optimizer.step()
    assert losses[1] < losses[0] and clips.grad.flatten(2).any(2).all()
    model.eval().requires_grad_(False).save("new/a.safetensors")
    torch.testing.assert_close(
        Mustan.pretrained(method, "new/a.safetensors", resize=False)(clips), model(clips)
    )
    if size == "compact":
        assert moseg.Segmenter(method, weights="new/a.safetensors").apply(clip[0][0]).shape == (180, 320)


def test_a_new_module_is_the_one_that_train_makes():
    assert Mustan.untrained("mustan2").network.config == Recipe.of("mustan2").config()


@pytest.mark.parametrize("method", METHODS)
def test_a_compact_network_of_the_first_release_keeps_its_layers(method):
    state = build(ModelConfig(method, True, 3, 4.0)).state_dict()
    own = {
        name: list(tensor.shape)
        for name, tensor in state.items()
        if not re.match(r"(fnet|encoders.0).0.", name)
    }
    assert (
        hashlib.sha256(json.dumps(own, sort_keys=True).encode()).hexdigest()[:12] == RELEASED_LAYERS[method]
    )


def test_saving_loses_nothing():
    model = Mustan(build(ModelConfig("mustan2", True, 3, 4.0)))  # its ResNet-18 is left out of a file
    Path("a").write_text("mine")
    with pytest.raises(moseg.MosegError, match="already exists"):
        model.save("a")
    next(p for p in model.parameters() if not p.requires_grad).add_(1)
    with pytest.raises(moseg.MosegError, match="changed frozen encoder"):
        model.save("a", overwrite=True)
    assert Path("a").read_text() == "mine"


@pytest.fixture(scope="module")
def module():
    return Mustan.pretrained("mustan2", resize=False)


@pytest.mark.parametrize(
    ("clips", "cause"),
    [
        (torch.zeros(3, 3, 64, 64), r"\(batch, 3 frames, 3 channels, height, width\), not \(3, 3, 64, 64\)"),
        (torch.zeros(1, 2, 3, 64, 64), "3 frames"),
        (torch.zeros(1, 3, 1, 64, 64), "3 channels"),
        (torch.zeros(1, 3, 64, 64, 3), "3 channels, height"),
        (torch.zeros(0, 3, 3, 64, 64), "must have the shape"),
        (torch.zeros(1, 3, 3, 60, 64), "multiples of 32"),
        (torch.zeros(1, 3, 3, 64, 64, dtype=torch.uint8), "not torch.uint8"),
        (np.zeros((1, 3, 3, 64, 64)), "not ndarray"),
        (torch.full((1, 3, 3, 64, 64), 255.0), "from 0 to 1, not from 255"),
        (torch.full((1, 3, 3, 64, 64), -2.1), "from 0 to 1"),
        (torch.full((1, 3, 3, 64, 64), np.nan), "from 0 to 1"),
    ],
)
def test_the_module_refuses_what_is_not_a_batch_of_clips(module, clips, cause):
    with pytest.raises(moseg.FrameError, match=cause):
        module(clips)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "scene"}, "choose from mustan1, mustan2"),
        ({"size": "large"}, "choose from compact, paper"),
        ({"window": 1}, "from 2 to 16"),
        ({"imagenet": False}, "frozen"),
    ],
)
def test_a_module_that_cannot_be_made(options, cause):
    with pytest.raises(moseg.MosegError, match=cause):
        Mustan.untrained(**{"method": "mustan2"} | options)


@pytest.mark.slow
def test_the_manuals_example():
    write_video(Path("door.mp4"), crossings(9, [(7, 9)], 5), rate=5)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL):
        exec(block, names)
    (expected,) = (f.mask for f in moseg.segment("door.mp4", method="mustan2", live=True) if f.index == 40)
    assert f_measure(names["mask"].numpy(), expected) > 0.99
    assert Mustan.pretrained("mustan2", "mine.safetensors").window == 3
