"""Real renders: the labels against each other, and against geometry."""

import csv
import itertools
import json
import math
from pathlib import Path

import cv2
import numpy as np
import pytest
from footage import contents, read_images

from moseg.synth import meshes
from moseg.synth.composition import compose
from moseg.synth.composition.cameras import View
from moseg.synth.composition.clothing import Actor
from moseg.synth.composition.gait import Pose
from moseg.synth.composition.lighting import Illumination, Light
from moseg.synth.environment.room import Room, paint
from moseg.synth.rendering import EmptyRoom, geometry, render, render_frame
from moseg.synth.rendering.stage import staged
from moseg.synth.sequence import write_sequence
from moseg.synth.settings import CAMERAS, SequenceSpec, Settings

SIZE = (160, 120)


def written(root, seed=0, **settings):
    settings = Settings(**{"frames": 8, "fps": 4, "size": SIZE, "people": 4} | settings)
    return write_sequence(SequenceSpec("corridor", "night", seed, 1, settings), Path(root))


def cameras_of(folder):
    with (folder / "camera.csv").open() as file:
        return [{name: float(value) for name, value in row.items()} for row in csv.DictReader(file)]


def rays_of(size, focal):
    y, x = np.indices(size[::-1])
    return np.dstack([(x - (size[0] - 1) / 2) / focal, (y - (size[1] - 1) / 2) / focal, np.ones_like(x)])


@pytest.fixture(scope="module")
def sequence(tmp_path_factory):
    return written(tmp_path_factory.mktemp("isd"))


def test_a_floor_a_cube_and_its_shadow_are_where_geometry_puts_them():
    room = Room(np.random.default_rng(0), 4, 4, 3)
    room.mat(paint(0.8, 0.8, 0.8), 40, 40, (0, 0, 0))
    mesh = meshes.box((1, 1, 1))
    cube = Actor("bag", mesh, np.array([1, 0, 0]), np.zeros((1, 3)), np.ones((len(mesh.vertices), 1)))
    view = View((0.3, -3, 3), pan=0.1, tilt=-0.8, focal=250, size=(240, 180), roll=0.05)
    sun = meshes.unit(np.array([1, 0, -1.0]))
    with staged(room, [cube], view.size) as stage:
        stage.aim(view)
        stage.light(Illumination(np.full(3, 0.4), [Light(-9 * sun, sun, np.full(3, 0.5), casts=True)], {}))
        frame = render_frame(stage, EmptyRoom(stage, view), [Pose(np.zeros((1, 3)), np.eye(3)[None])])

    rays = rays_of(view.size, view.focal) @ view.axes
    to_floor = -3 / rays[..., 2]
    crossings = (np.array([[-0.5, -0.5, 0], [0.5, 0.5, 1]]) - view.position) / rays[:, :, None]
    to_cube = crossings.min(2).max(2)
    on_cube = to_cube < crossings.max(2).min(2)
    assert on_cube.sum() > 4000
    assert np.sum(on_cube != (frame.truth == 255)) < 5
    assert np.array_equal(frame.instances, frame.truth == 255)
    assert np.sum(abs(frame.depth - np.where(on_cube, to_cube, to_floor)) > 0.001) < 5

    normals = geometry.normals(frame.depth, view) @ view.axes
    expected = np.where(on_cube[..., None], np.eye(3)[crossings.min(2).argmax(2)] * -np.sign(rays), (0, 0, 1))
    assert np.mean((normals * expected).sum(2) > math.cos(math.radians(0.5))) > 0.998

    x, y, _ = (view.position + rays * to_floor[..., None]).transpose(2, 0, 1)
    beyond_shadow = np.maximum(abs(x - 0.5) - 1, abs(y) - 0.5)
    inside = ~on_cube & (beyond_shadow < -0.05)
    assert inside.sum() > 1000
    assert np.all(frame.truth[inside] == 50)
    assert np.all(frame.truth[~on_cube & (beyond_shadow > 0.08)] == 0)
    assert frame.image[on_cube].mean(0).argmax() == 2  # red, in BGR


def test_the_maps_agree(sequence):
    record = json.loads((sequence / "sequence.json").read_text())
    truths, instances = (np.array(read_images(sequence / part)) for part in ("groundtruth", "instances"))
    assert set(np.unique(truths)) == {0, 50, 255}
    assert np.array_equal(truths == 255, instances > 0)
    listed = {entry["id"]: entry["frames"] for entry in record["instances"]}
    assert listed == {n: (instances == n).any((1, 2)).sum() for n in np.unique(instances)[1:]}
    assert (record["format"], record["fps"], record["frames"]) == (1, 4, len(truths))

    [background] = read_images(sequence / "background")
    change = (np.array(read_images(sequence / "input"), int) - background).mean(3)
    assert abs(change[truths == 0]).mean() < 1.5
    assert change[truths == 50].mean() < -6
    assert abs(change[truths == 255]).mean() > 12

    depths = np.array(read_images(sequence / "depth"))
    empty = np.where(instances == 0, depths, 0).max(0)
    assert np.all(depths == empty, where=instances == 0)
    assert np.all(depths <= empty, where=empty > 0)
    assert np.mean((depths < empty)[instances > 0]) > 0.5


def test_an_id_stays_with_its_actor():
    spec = SequenceSpec("house", "day", 0, 1, Settings(size=SIZE))
    scene, checked = compose(spec), set()
    view = scene.mount.home
    for frame, poses in zip(
        itertools.islice(render(scene, 1), 10), compose(spec).crowd.moments(1), strict=False
    ):
        points = view.position + rays_of(SIZE, view.focal) * frame.depth[..., None] @ view.axes
        for number in np.unique(frame.instances)[1:]:
            joints, kind = poses[number - 1].points, scene.crowd.actors[number - 1].kind
            to_joints = np.linalg.norm(points[frame.instances == number][:, None] - joints, axis=2)
            assert to_joints.min(1).max() < (0.45 if kind == "person" else 0.5)
            checked.add(number)
    assert len(checked) >= 3


def test_stored_cameras_put_the_floor_at_zero_while_they_move():
    folder = written(".", frames=4, fps=1, people=0, effects=("shake", "ptz"))
    cameras = cameras_of(folder)
    assert len({camera["r11"] for camera in cameras}) == 4
    assert cameras[-1]["fx"] > cameras[0]["fx"]
    assert len(read_images(folder / "background")) == 4
    for camera, depth, normals in zip(
        cameras, *(read_images(folder / p) for p in ("depth", "normals")), strict=True
    ):
        turn = np.array([[camera[f"r{row}{column}"] for column in "123"] for row in "123"])
        assert (camera["cx"], camera["cy"]) == (79.5, 59.5)
        heights = camera["z"] + (rays_of(SIZE, camera["fx"]) * depth[..., None] / 1000 @ turn)[..., 2]
        upward = ((normals[..., ::-1] - 128.0) / 127 @ turn)[..., 2]
        floor = abs(heights) < 0.001
        assert heights.min() > -0.002
        assert floor.mean() > 0.1
        assert np.mean(upward[floor] > 0.99) > 0.97


def test_the_same_seed_gives_the_same_bytes(sequence):
    assert contents(written("again")) == contents(sequence)
    other = written("other", seed=1, frames=1)
    assert not np.array_equal(*(read_images(folder / "depth")[0] for folder in (sequence, other)))


def test_noise_and_switches_change_the_picture_but_not_what_moves(sequence):
    noisy = written("noisy", effects=("noise",))
    assert np.array_equal(*(read_images(folder / "groundtruth") for folder in (noisy, sequence)))
    flickers = [
        np.median(abs(np.diff(np.array(read_images(f / "input"), int), axis=0))) for f in (sequence, noisy)
    ]
    assert flickers[0] == 0 < flickers[1]

    switched = written("switched", frames=13, fps=1, people=0, effects=("switches",))
    lit = np.array([camera["lamps"] for camera in cameras_of(switched)]) == 1
    brightness = np.mean(read_images(switched / "input"), (1, 2, 3))
    assert brightness[~lit].max() < 0.6 * brightness[lit].min()
    assert not np.any(read_images(switched / "groundtruth"))
    assert len(read_images(switched / "background")) == 1 + np.diff(lit).sum()


@pytest.mark.parametrize("environment", CAMERAS)
def test_every_room_is_closed_furnished_and_darker_by_night(environment):
    settings = Settings(size=SIZE, people=0)
    day, night = (
        next(render(compose(SequenceSpec(environment, when, 0, 2, settings)), 1)) for when in ("day", "night")
    )
    assert np.array_equal(day.depth, night.depth)
    assert 0.3 < day.depth.min() < day.depth.max() < 40
    assert 25 < night.image.mean() < 0.8 * day.image.mean() < 170
    assert cv2.Canny(day.image, 50, 100).mean() > 0.08 * 255


def test_props_have_ids_but_are_background(tmp_path):
    folder = written(tmp_path, frames=4, props=6)
    listed = json.loads((folder / "sequence.json").read_text())["instances"]
    props = {each["id"]: each["class"] for each in listed if each.get("prop")}
    assert set(props.values()) == {"person", "bag", "furniture"}
    ids, truths = (np.array(read_images(folder / part)) for part in ("instances", "groundtruth"))
    on_props = np.isin(ids, list(props))
    assert np.array_equal(truths == 255, (ids > 0) & ~on_props) and (truths == 255).any()
    never_hidden = (truths != 255).all(0)
    assert (ids[:, never_hidden] == ids[0, never_hidden]).all()
    bare = written(tmp_path / "bare", frames=1, people=0)
    plates = [cv2.imread(str(each / "background/bg000001.png")) for each in (folder, bare)]
    assert cv2.absdiff(*plates)[on_props[0]].mean() > 10
