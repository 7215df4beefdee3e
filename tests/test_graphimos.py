"""GraphIMOS: its features, graph and network, its proposers, and its training."""

import csv
import json
import re
import subprocess
import sys
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from footage import (
    assert_refused,
    f_measure,
    moseg_command,
    moseg_here,
    portraits,
    write_images,
    write_labelled,
    write_video,
)
from torch_geometric import nn as geometric
from torch_geometric.data import Batch, Data
from torch_geometric.nn.conv.gcn_conv import gcn_norm

import moseg
from moseg.data.labelled import find_videos
from moseg.methods.base import MethodSettings
from moseg.methods.graphimos import cache, features, graph, proposals, runtime
from moseg.methods.graphimos.background import FRAMES, MedianBackground
from moseg.methods.graphimos.config import LAYERS, NETWORKS, SHIPPED, GraphConfig
from moseg.methods.graphimos.history import AlignedHistory
from moseg.methods.graphimos.instances import Instances, union
from moseg.methods.graphimos.likeness import likeness
from moseg.methods.graphimos.network import Classifier, PairNorm, as_tensor
from moseg.methods.graphimos.nodes import NodeExtractor
from moseg.methods.graphimos.proposals.carried import Detection
from moseg.methods.graphimos.proposals.detr_sam import DetrSam
from moseg.storage.output_dir import OutputDir
from moseg.training.graphimos import run
from moseg.training.graphimos.data import video_graph
from moseg.training.graphimos.fitting import Schedule
from moseg.training.graphimos.folds import FOLD_OF
from moseg.training.graphimos.labels import UNLABELLED, label_nodes
from moseg.training.graphimos.nodes import collect
from moseg.training.training_data import choose_frames
from moseg.video import open_source

PAGE = Path(__file__).parents[1] / "docs/graphimos.md"
RELEASED = Path(__file__).with_name("released") / "graphimos.safetensors"


def texture(seed, size=(320, 256)):
    noise = np.random.default_rng(seed).integers(256, size=(size[1] // 8, size[0] // 8), dtype=np.uint8)
    return cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC)


def box_masks(*boxes):
    return np.array([cv2.rectangle(np.zeros((256, 320), np.uint8), box, 1, -1) for box in boxes], bool)


def test_flow():
    across, down = features.flow(np.roll(texture(0), (-1, 2), (0, 1)), texture(0))
    assert (np.median(across), np.median(down)) == pytest.approx((2, -1), abs=0.3)


def test_patterns_are_the_59_uniform_ones():
    assert np.bincount(features.UNIFORM).tolist() == [1] * 58 + [198]
    peak, edge, star = (
        [[0, 0, 0], [0, 9, 0], [0, 0, 0]],
        [[9, 9, 9], [0, 5, 0], [0, 0, 0]],
        [[9, 0, 9], [0, 5, 0], [9, 0, 9]],
    )
    bins = [features.patterns(np.array(patch, np.uint8))[1, 1] for patch in (peak, edge, star)]
    assert bins == [0, features.UNIFORM[0b111], 58]


def test_a_nodes_features_are_its_own():
    masks, images = box_masks((20, 30, 40, 50), (200, 100, 90, 60)), [texture(seed) for seed in range(3)]
    both = features.describe(masks, *images)
    assert both.shape == (2, 917)
    assert both[1] == pytest.approx(features.describe(masks[1:], *images)[0], abs=0.01)
    brighter = 1 - np.histogram(images[0][masks[0]], 127, (0, 256))[0].cumsum() / 2000
    assert both[0, 109 + 59 : 109 + 186] == pytest.approx(brighter * 0.5 / 127**0.5, abs=1e-6)


def test_likeness_overlooks_light_and_a_pixel_of_tremble():
    now, mask = texture(0), box_masks((100, 100, 60, 60))
    other = now.copy()
    other[100:160, 100:160] = texture(1)[100:160, 100:160]
    # The steps climbed: by the object or its surroundings, by correlation or distance, from either image.
    steps = likeness(mask, now, np.roll(now, 1, 1), now // 2).reshape(2, 2, 2, -1).astype(bool).sum(3)
    assert not steps[:, 1, 0].any() and (steps[:, 0, 1] <= 1).all() and (steps[:, 1, 1] > 6).all()
    inside, around = likeness(mask, now, other, other).reshape(2, 4, -1).astype(bool).sum(2)
    assert inside.min() > 6 and around.max() <= 1


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize(("shake", "pan"), [(6, 0), (0, 3)])
def test_flow_and_background_follow_the_camera(live, shake, pan):
    world, rng = cv2.cvtColor(texture(0, (520, 280)), cv2.COLOR_GRAY2BGR), np.random.default_rng(0)
    corners = rng.integers(-shake, shake + 1, (40, 2)) + 10 + np.outer(range(40), (pan, 0))
    frames = [world[y : y + 256, x : x + 320] for x, y in corners]
    history = AlignedHistory(frames[0], 240)
    if not live:
        history.survey(open_source(write_images(Path("frames"), frames)))
    for index, frame in enumerate(frames):
        now, before, background = history.see(frame, index / 25, None)
        if index >= 6:  # a camera that has been still is looked at only ten times a second
            assert max(cv2.absdiff(now, before).mean(), cv2.absdiff(now, background).mean()) < 3
    assert cv2.absdiff(frames[-1], frames[-4]).mean() > 15


def test_the_median_spans_a_long_video_with_few_frames():
    backdrop = MedianBackground([np.zeros((1, 1), np.uint8)])
    for time in np.arange(0, 250, 0.04):
        if backdrop.is_due(time, 100):
            backdrop.add(np.full((1, 1), time, np.uint8), time, 100)
        assert len(backdrop.frames) <= FRAMES
    assert backdrop.median()[0, 0] == pytest.approx(200, abs=5)


def test_the_labelling_rule():
    truth = np.zeros((256, 320), np.uint8)
    truth[:100, :100], truth[200:] = 255, 85
    cases = {
        (0, 0, 190, 190): 1,  # overlap 0.28
        (70, 0, 60, 30): 1,  # overlap 0.08, share 0.5
        (80, 0, 60, 40): 0,  # overlap 0.07, share 0.33
        (0, 0, 16, 16): 1,  # overlap 0.026, share 1
        (0, 0, 10, 10): 0,
        (200, 0, 50, 50): 0,
        (0, 195, 50, 50): UNLABELLED,
    }
    assert label_nodes(box_masks(*cases), truth).tolist() == list(cases.values())


@pytest.mark.parametrize("count", [1, 2, 7, 41, 90])
def test_the_graph_is_the_papers(count, monkeypatch):
    monkeypatch.setattr(graph, "BLOCK", 32)
    points = np.random.default_rng(count).normal(size=(count, 5)).astype(np.float32)
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    near = np.zeros((count, count), bool)
    np.put_along_axis(near, distances.argsort(1)[:, 1:41], True, 1)
    sigma = distances[near].mean() if count > 1 else 1
    weights = np.exp(-(distances**2) / sigma**2) * (near | near.T) + np.eye(count)
    expected = weights / np.sqrt(np.outer(weights.sum(1), weights.sum(1)))
    assert graph.connect(points).adjacency.toarray() == pytest.approx(expected, abs=1e-4)


def test_equal_nodes():
    adjacency = graph.connect(np.ones((60, 4), np.float32)).adjacency.toarray()
    assert np.isfinite(adjacency).all() and ((adjacency > 0).sum(1) > 40).all()


def test_a_large_graph_finds_nearly_the_same_neighbours(monkeypatch):
    points = np.random.default_rng(0).normal(size=(6000, 4)).astype(np.float32)
    exact = graph.nearest(points, 40)[1]
    monkeypatch.setattr(graph, "EXACT", 1000)
    assert np.mean([np.isin(a, b) for a, b in zip(exact, graph.nearest(points, 40)[1], strict=True)]) > 0.95
    assert "faiss" not in sys.modules  # on macOS, it would crash beside PyTorch


def test_the_papers_layers():
    kinds = [type(module) for module in Classifier(GraphConfig()).modules()]
    assert [kinds.count(kind) for kind in (geometric.GCNConv, torch.nn.Linear, PairNorm)] == [2, 3, 4]
    x = torch.randn(9, 16)
    torch.testing.assert_close(PairNorm(16)(x), geometric.PairNorm(scale=4)(x), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "config", [GraphConfig(name) for name in NETWORKS] + [GraphConfig(layer=name) for name in LAYERS]
)
def test_graphs_in_a_batch_do_not_mix(config):
    network, graphs = Classifier(config).eval(), []
    for count in (5, 60):
        x = torch.rand(count, features.WIDTH)
        graphs.append(Data(x=x, adj_t=as_tensor(graph.connect(x.numpy()).adjacency)))
    batch = Batch.from_data_list(graphs)
    together = network(batch.x, batch.adj_t)
    torch.testing.assert_close(together, torch.cat([network(each.x, each.adj_t) for each in graphs]))
    network.write(Path("a"))
    torch.testing.assert_close(Classifier.read(Path("a"))(batch.x, batch.adj_t), together)
    assert runtime.load(Path("a"))(x.numpy()) == pytest.approx(network.chances(x.numpy()), abs=1e-5)


@pytest.mark.parametrize("weights", [SHIPPED, RELEASED])
def test_numpy_computes_what_pytorch_does(weights):
    masks = box_masks(*[(5 * index, 100, 20, 20) for index in range(60)])
    other = np.hstack([texture(0)[:, :160], texture(1)[:, 160:]])
    nodes = features.describe(masks, texture(0), other, other)
    chances = runtime.load(weights)(nodes)
    assert chances[0] < 0.5 < chances[-1]
    assert chances == pytest.approx(Classifier.read(weights).chances(nodes), abs=1e-4)


def test_scenes_regions_keep_their_outlines(video):
    runs = moseg.segment(video), moseg.segment(video, method="graphimos", proposals="scene")
    masks = np.array([[frame.mask for frame in islice(run, 30)] for run in runs])
    assert masks.any() and np.array_equal(*masks)


def test_scenes_regions_need_no_pytorch(video):
    code = f"""
import sys, moseg
assert any(frame.mask.any() for frame in moseg.segment({str(video)!r}, method="graphimos", proposals="scene"))
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_scene_that_was_saved_with_fewer_features_opens(clip):
    segmenter = moseg.Segmenter("graphimos", proposals="scene")
    segmenter.apply(clip[0][0])
    segmenter.save("new.npz")
    np.savez("old.npz", **dict(np.load("new.npz")) | {"chunk": np.ones((5, 853), np.float32)})
    old, new = (moseg.Segmenter.load(name).apply(clip[0][30]) for name in ("old.npz", "new.npz"))
    assert old.any() and np.array_equal(old, new)


@pytest.mark.parametrize("moves", [[False], [True], [False] * 5, [True] * 5, [True, False, False, False]])
def test_a_few_nodes_get_the_right_answer(moves):
    background = texture(0) // 2 + 40
    now, before = background.copy(), background.copy()
    for index in np.flatnonzero(moves):
        instance = cv2.resize(texture(index + 1), (40, 60))
        now[100:160, 60 * index + 10 :][:, :40], before[100:160, 60 * index + 7 :][:, :40] = (
            instance,
            instance,
        )
    nodes = features.describe(
        box_masks(*[(60 * i + 10, 100, 40, 60) for i in range(len(moves))]), now, before, background
    )
    assert (runtime.load(SHIPPED)(nodes) > 0.5).tolist() == moves


@pytest.mark.parametrize("size", [(320, 256), (131, 97), (1920, 1080)])
def test_instances_at_a_frames_size(size):
    masks = box_masks((0, 0, 64, 64), (200, 150, 120, 106))
    found = Instances.unpacked(Instances.of(masks, ["car", "dog"], np.ones(2)).packed())
    instances = found.instances(np.array([0.2, 0.9]), size)
    assert [(t.class_name, t.moving) for t in instances] == [("car", False), ("dog", True)]
    assert f_measure(union(instances, size), cv2.resize(masks[1] * np.uint8(255), size) > 127) > 0.99


@pytest.fixture
def detections(monkeypatch):
    seen, detect = [], DetrSam.detect
    monkeypatch.setattr(DetrSam, "detect", lambda *arguments: seen.append(1) or detect(*arguments))
    return seen


def test_objects_have_a_class_and_move_or_not_and_a_rerun_is_cached(detections):
    folder = write_images(Path("frames"), portraits([None, 10, 170]))
    frames = list(moseg.segment(folder, method="graphimos", fps=4))
    found = frames[-1].objects
    people = found.class_name == "person"
    assert found.moving[people][np.argsort(found.xyxy[people, 0])].tolist() == [True, False]
    assert frames[-1].mask[120:, 200:260].mean() > 200 and not frames[-1].mask[:, 340:].any()
    assert not frames[0].mask.any()
    again = list(moseg.segment(folder, method="graphimos", fps=4))
    assert len(detections) == 3
    assert np.array_equal(again[-1].mask, frames[-1].mask)


def test_outlines_are_carried_between_detections_and_a_quiet_scene_needs_none(clip, monkeypatch):
    """The detector is replaced by the ground truth, so that only the carrying is judged."""
    frames, truths = ([*part[:1] * 25, *part[:30]] for part in clip)
    segmenter, masks, detected = moseg.Segmenter("graphimos"), [], []

    def detect(self, rgb, size):
        detected.append(len(masks))
        count, parts = cv2.connectedComponents(cv2.resize(truths[len(masks)], size) // 128)
        ids = np.arange(1, count)
        return Instances.of(parts == ids[:, None, None], ["car"] * len(ids), np.ones(len(ids)))

    monkeypatch.setattr(DetrSam, "detect", detect)
    for frame in frames:
        masks.append(segmenter.apply(frame))
    assert detected[0] == 0 and detected[1] >= 25 and set(np.diff(detected[1:])) == {6}
    later = range(detected[2], len(frames))
    held = [truths[max(index for index in detected if index <= now)] for now in later]
    assert f_measure(masks[later.start :], truths[later.start :]) > 0.1 + f_measure(
        held, truths[later.start :]
    )
    assert "car" in segmenter.objects.class_name


def test_what_arrives_between_detections_is_proposed():
    grey, (car, its_trailer, walker, leaves) = (
        texture(0),
        box_masks((20, 20, 40, 40), (60, 20, 40, 40), (200, 20, 20, 40), (200, 200, 40, 40)),
    )
    detection = Detection(Instances.of(car[None], ["car"], np.ones(1)), 0, grey, car | leaves)
    found = detection.carried(grey, car | its_trailer | walker | leaves)
    assert found.classes.tolist() == ["car", "object"]
    assert np.array_equal(found.masks, [car | its_trailer, walker])


def test_one_frame_holds_only_static_objects():
    write_images(Path("frames"), portraits([170]))
    moseg_here("segment", "frames", "--method", "graphimos", "--coco", "a.json", "--mot", "a.csv")
    coco = json.loads(Path("a.json").read_text())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    assert {(names[note["category_id"]], note["moving"]) for note in coco["annotations"]} == {
        ("person", False)
    }
    assert Path("a.csv").read_text() == ""


def test_a_scan_can_label_with_a_proposer(detections):
    frames = portraits([None] * 30 + list(range(0, 200, 20)) + [None] * 30)
    found = moseg.scan(
        write_video(Path("a.mp4"), list(frames), rate=10), method="graphimos", proposals="detr-sam"
    )
    assert [event.classes for event in found] == [["person"]]
    assert 1 <= len(detections) <= 3


def test_bad_settings(video):
    with pytest.raises(moseg.MosegError, match="'unicorn' is unknown"):
        moseg.scan(video, classes="person, Unicorn")
    with pytest.raises(moseg.MosegError, match="knows no classes"):
        moseg.scan(video, label=True, proposals="scene")
    assert_refused(moseg_command("segment", video, "--proposals", "scene"), "no such setting")


def test_mask_rcnn_runs_from_torchvisions_file(monkeypatch):
    """The weights are random, and biased toward one class; the loading and the rest are real."""
    from torchvision.models.detection import maskrcnn_resnet50_fpn

    from moseg.methods.graphimos.proposals import mask_rcnn

    torch.manual_seed(0)
    state = maskrcnn_resnet50_fpn(weights=None, weights_backbone=None).state_dict()
    state = {
        k: v * (0.3 if k.endswith("bn3.weight") else 1) for k, v in state.items() if "num_batches" not in k
    }
    for head in ("box_predictor.cls_score", "box_predictor.bbox_pred", "mask_predictor.mask_fcn_logits"):
        state[f"roi_heads.{head}.weight"] *= 0
    for head in ("box_predictor.cls_score", "mask_predictor.mask_fcn_logits"):
        state[f"roi_heads.{head}.bias"][mask_rcnn.NAMES.index("dog")] = 20
    monkeypatch.setenv("TORCH_HOME", "home")
    Path("home/hub/checkpoints").mkdir(parents=True)
    torch.save(state, file := Path("home/hub/checkpoints", mask_rcnn.WEIGHTS.url.rpartition("/")[2]))
    found = proposals.create(MethodSettings(proposals="mask-rcnn")).propose(
        next(portraits([0]))[:60], 0, None
    )
    assert len(found) and set(found.classes) == {"dog"}
    torch.save({"code": Path}, file)
    with pytest.raises(moseg.MosegError, match="is damaged"):
        mask_rcnn._network.__wrapped__(torch.device("cpu"))  # the process keeps the one that it has loaded


def test_the_cache_is_bounded_and_shrugs_off_damage(monkeypatch):
    monkeypatch.setenv("MOSEG_CACHE", "cache")
    monkeypatch.setattr(cache, "PER_FOLDER", 3)
    for number in range(6):
        cache.store(f"aa{number}", {"x": np.array(number)})
    assert len(list(Path("cache/aa").iterdir())) == 3
    key = max(Path("cache/aa").iterdir()).stem
    assert cache.load(key)["x"] == int(key[2])
    Path(f"cache/aa/{key}.npz").write_bytes(b"PK\x03\x04cut")
    assert cache.load(key) is None


@pytest.fixture
def cdnet(clip):
    """A video of each fold. Only what is left of the middle is labelled as moving."""
    for number, name in enumerate(("highway", "traffic", "office", "fall")):
        frames, truths = (part[number::4] for part in clip)
        write_labelled(
            Path("cdnet", "any", name),
            frames,
            [truth * (np.arange(320) < 200).view(np.uint8) for truth in truths],
        )
    return Path("cdnet")


def test_the_folds_hold_all_of_cdnet():
    assert len(FOLD_OF) == 53


def test_exact_proposals_are_the_ids_of_a_map(clip):
    folder = write_labelled(Path("street"), clip[0][20:24], clip[1][20:24])
    with pytest.raises(moseg.MosegError, match="need the instances of moseg synth"):
        video_graph(folder, proposals="exact")
    maps = [cv2.rectangle(truth // 255, (0, 0, 20, 20), 9, -1) for truth in clip[1][20:24]]
    write_images(folder / "instances", maps)
    data = video_graph(folder, proposals="exact", frames=[1, 3])
    assert (data.frame.tolist(), data.y.tolist()) == ([1, 1, 3, 3], [1, 0, 1, 0])
    x, y, width, height = cv2.boundingRect(clip[1][23])
    assert data.box[2].tolist() == pytest.approx([x, y, x + width, y + height], abs=1.5)


def test_training_resumes_from_the_cache(clip, monkeypatch):
    street = write_labelled(Path("street"), *clip)
    described, describe = [], NodeExtractor.describe
    monkeypatch.setattr(
        NodeExtractor, "describe", lambda *arguments: described.append(1) or describe(*arguments)
    )
    plan = run.Plan([street], Schedule(epochs=40), ["scene"])

    def kill(done, _):
        if done == 20:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        run.train(plan, 0.2, OutputDir(Path("run")), kill)
    with OutputDir(Path("run")) as folder:
        weights, f = run.train(plan, 0.2, folder, lambda *_: None)
    assert len(described) == 60 and f > 0.9
    masks = [
        frame.mask for frame in moseg.segment(clip[0], method="graphimos", proposals="scene", weights=weights)
    ]
    assert f_measure(masks, clip[1]) > 0.8
    parked = features.describe(box_masks((50, 50, 40, 60)), *[texture(0)] * 3)
    assert Classifier.read(weights).chances(parked) < 0.5


def test_the_four_experiments(cdnet):
    options = "--method=graphimos", "--preset=paper", "--proposals=scene", "--epochs=15", "--frames=8"
    assert "no-edges    mean" in moseg_here("train", cdnet, *options)
    rows = {
        (r["network"], r["test"]): r
        for r in csv.DictReader(Path("runs/graphimos/experiments.csv").read_text().splitlines())
    }
    assert list(rows)[:5] == [("graphimos", test) for test in ("S4", "S2", "S1", "S3", "mean")]
    assert {network for network, _ in rows} == {*NETWORKS, "all moving", "true labels"}
    ceiling, floor = rows["true labels", "mean"], rows["all moving", "mean"]
    assert float(ceiling["node_f"]) == 1 > float(floor["node_f"])
    assert float(ceiling["pixel_f"]) > float(floor["pixel_f"])
    assert ceiling["strict_f"] == ceiling["pixel_f"]  # these labels have no unknown border
    with pytest.raises(moseg.MosegError, match="no video of CDnet's fold S1"):
        run.experiment(run.Plan([cdnet / "any/fall"], Schedule()), OutputDir(Path("other")), print)


def test_a_videos_graph_is_the_one_that_training_uses(clip):
    truths = {n: truth * (np.arange(320) < 200).view(np.uint8) for n, truth in enumerate(clip[1][:20], 1)}
    folder = write_labelled(Path("street"), clip[0][:24], truths)
    data = video_graph(folder, proposals="scene", neighbours=5)
    assert data.validate() and data.is_undirected() and not data.has_self_loops()
    (footage,) = choose_frames(find_videos(folder), None, None, 0, 0)
    frames = collect(footage, "scene", lambda: None)
    known = data.frame < 20
    assert np.array_equal(data.x[known], np.concatenate([frame.features for frame in frames]))
    assert data.y[known].tolist() == [label for frame in frames for label in frame.labels]
    assert set(data.y[known].tolist()) == {0, 1} and set(data.y[~known].tolist()) == {UNLABELLED}
    assert data.time.numpy() == pytest.approx(data.frame.numpy() / 25)
    edges, weights = gcn_norm(data.edge_index, data.edge_weight, data.num_nodes)
    expected = torch.from_numpy(graph.connect(data.x.numpy(), neighbours=5).adjacency.toarray())
    torch.testing.assert_close(torch.sparse_coo_tensor(edges, weights).to_dense(), expected)


@pytest.mark.slow
def test_a_graph_of_chosen_frames_without_ground_truth(detections):
    frames = list(portraits([None, 10, 170, 200]))
    data = video_graph(frames, frames=[2], fps=5)
    assert len(detections) == 1 and "y" not in data and set(data.frame.tolist()) == {2}
    people = data.box[[name == "person" for name in data.class_name]]
    assert np.allclose(sorted(people.tolist()), [[170, 20, 290, 160], [350, 20, 470, 160]], atol=12)


def test_graphs_of_few_or_no_nodes_can_be_batched(clip):
    empty = video_graph([clip[0][0]] * 2, proposals="scene")
    assert empty.x.shape == (0, 917) and empty.edge_index.shape == (2, 0) and empty.box.shape == (0, 4)
    some = video_graph(clip[0], frames=np.array([30]), proposals="scene", neighbours=0)
    batch = Batch.from_data_list([empty, some, some])
    assert batch.num_edges == 0 and batch.frame.tolist() == [30] * 2 * some.num_nodes != []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"frames": []}, "at least one"),
        ({"frames": [-1, 2]}, "below 0"),
        ({"frames": [1, 3]}, "has frames 0 to 2, and no frame 3"),
        ({"neighbours": -1}, "0 or more"),
        ({"proposals": "yolo"}, "unknown"),
        ({"source": "nowhere.mp4"}, "no such file"),
        ({"source": "small"}, "is 320x180, but its ground truth is 320x90"),
    ],
)
def test_a_graph_that_cannot_be_made(clip, options, cause):
    write_labelled(Path("small"), clip[0][:1], [clip[1][0][:90]])
    with pytest.raises(moseg.MosegError, match=cause):
        video_graph(**{"source": clip[0][:3], "proposals": "scene"} | options)


def test_the_manuals_example(clip):
    write_labelled(Path("CDnet2014/dataset/baseline/highway"), clip[0][:12], clip[1][:12])
    (block,) = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)
    names = {}
    exec(block.replace("range(469, 1700, 25)", "range(2, 12, 3), proposals='scene'"), names)
    assert names["loss"].isfinite() and names["loss"] > 0


@pytest.mark.slow
def test_cached_detections_are_not_timed():
    truth = np.zeros((160, 480), np.uint8)
    write_labelled(Path("data"), list(portraits([10])), [truth])
    rates = []
    for _ in range(2):
        moseg_here("evaluate", "data", "--method=graphimos", "--json=a.json", "--overwrite")
        rates.append(json.loads(Path("a.json").read_text())["fps"])
    assert rates[0] > 0 and rates[1] is None
