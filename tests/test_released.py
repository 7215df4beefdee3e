"""What release 0.1.0 stored opens whole."""

import json
import shutil
from pathlib import Path

import cv2
import pytest
from footage import contents, crossings, f_measure, moseg_here

import moseg

RELEASED = Path(__file__).with_name("released")
DOOR = "footage/door/2026-03-01/a.mp4"

pytestmark = pytest.mark.filterwarnings("ignore::moseg.DamageWarning")


@pytest.fixture(autouse=True)
def copies(scratch_folder):
    for name in ("footage", "archive", "single", "tiny", "masks"):
        shutil.copytree(RELEASED / name, name)


def stored(out):
    return json.loads(Path(out, "events.json").read_text())


def clips_in(folder):
    return {data for name, data in contents(folder).items() if name.endswith(".mp4")}


def test_the_events_of_deleted_footage_stay_with_their_clips():
    before = stored("archive")
    shutil.rmtree("footage/door")
    Path("footage/yard/long.mp4").rename("footage/yard/new.mp4")
    assert [event.source for event in moseg.scan("footage", out="archive", workers=1)] == [
        "footage/yard/new.mp4"
    ]
    after = stored("archive")
    events = {event["source"]: event for event in after["events"]}
    for old in before["events"]:
        assert {name: events[old["source"]][name] for name in old} == old
        assert all(Path(path).is_file() for path in (*old["clips"], old["thumbnail"]))
        assert Path(old["clips"][0]).name in Path("archive/report.html").read_text()
    assert [unread["source"] for unread in after["unread"]] == ["footage/yard/bad.mp4"]
    assert {file["source"] for file in after["files"] if file["outdated"]} == {DOOR, "footage/yard/long.mp4"}


@pytest.mark.parametrize(("inputs", "out"), [("footage", "archive"), (DOOR, "single")])
def test_a_rerun_scans_with_the_new_model_and_keeps_the_old_clips(inputs, out):
    before, clips = stored(out), clips_in(out)
    moseg.scan(inputs, out=out, workers=1).wait()
    after = stored(out)
    assert sorted(e["source"] for e in after["events"]) == [e["source"] for e in before["events"]]
    assert all(event["tracks"][0]["frame"] for event in after["events"])
    assert not any(file["outdated"] for file in after["files"])
    assert clips <= clips_in(out)
    assert not Path("archive/clips/yard/long.mp4.part2").exists() or out == "single"


def test_its_clips_are_not_footage():
    assert [name for name in moseg.scan(".").inputs if not name.startswith(("footage", "tiny"))] == []


def test_its_masks_are_set_aside_and_not_lost():
    masks = contents("masks/a.mp4")
    moseg_here("segment", "tiny", "--masks", "masks")
    assert len(list(Path("masks/a.mp4").iterdir())) == 4
    assert set(masks.values()) <= set(contents("masks").values())


def test_a_scene():
    segmenter = moseg.Segmenter.load(RELEASED / "door.scene")
    empty, car = (
        cv2.resize(f, (96, 54), interpolation=cv2.INTER_AREA) for f in crossings(0, [(1, 3)], times=[0, 2])
    )
    assert segmenter.fps == 10
    assert cv2.absdiff(segmenter.background, empty).mean() < 3
    assert segmenter.apply(car)[38:42, 44:52].all()


def test_a_large_scene_that_was_kept_at_the_former_working_size(monkeypatch):
    empty, car = (cv2.resize(f, (1920, 1080)) for f in crossings(0, [(1, 3)], times=[0, 2]))
    with monkeypatch.context() as former:
        former.setattr("moseg.methods.scene.method.MOST_PIXELS", 576 * 320)
        segmenter = moseg.Segmenter()
        segmenter.apply(empty)
        segmenter.save("large.scene")
    loaded = moseg.Segmenter.load("large.scene")
    assert (loaded.background == segmenter.background).all()
    assert f_measure([loaded.apply(car)], [segmenter.apply(car)]) > 0.95


@pytest.mark.parametrize(
    ("method", "name", "options", "least"),
    [
        ("scene", "scene.onnx", {}, 0.8),
        ("graphimos", "graphimos.safetensors", {"proposals": "scene"}, 0.7),
        ("unet", "unet.safetensors", {}, 0.1),
    ],
)
def test_weights(clip, method, name, options, least):
    if method != "scene":
        pytest.importorskip("torch")
    run = moseg.segment(clip[0][:30], method=method, weights=RELEASED / name, **options)
    assert f_measure([frame.mask for frame in run], clip[1][:30]) > least


@pytest.mark.parametrize("out", ["archive", "single"])
def test_search_opens_them_and_changes_nothing(out):
    shutil.rmtree("footage")
    before = contents(out)
    found = moseg.search(out)
    assert [(e.source, e.start, round(e.end, 3), e.objects, e.clips) for e in found] == [
        (e["source"], e["start"], e["end"], e["objects"], e["clips"]) for e in stored(out)["events"]
    ]
    assert len(moseg.search(out, region="0,0,160,20")) == 0 < len(moseg.search(out, region="0,50,999,999"))
    assert len(moseg.search(out, exclude="900,900,9,9")) == len(found)
    with pytest.raises(moseg.MosegError, match="stored no paths"):
        moseg.search(out, line="80,0 80,90")
    assert contents(out) == before
