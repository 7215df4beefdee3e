"""Sparse inference, mask propagation and the closer look: less work, and the same or a better mask."""

import cv2
import numpy as np
import pytest
from footage import crossings, f_measure, real_footage
from hypothesis import given, settings
from hypothesis import strategies as st

import moseg
from moseg.methods.logits import Logits, Patch
from moseg.methods.scene import propagation, sparse
from moseg.methods.scene.grid import CellBox
from moseg.methods.scene.runtime import CpuNetwork

FRAME = (80, 64)


@st.composite
def boxes(draw):
    width, height = draw(st.integers(1, 30)), draw(st.integers(1, 30))
    left, top = draw(st.integers(0, FRAME[0] - width)), draw(st.integers(0, FRAME[1] - height))
    return CellBox(left, top, width, height)


@settings(derandomize=True, deadline=None)
@given(st.lists(boxes(), min_size=1, max_size=6), st.sampled_from(sparse.canvases_for((320, 256))))
def test_a_layout_shows_every_box_and_overlaps_nothing(chosen, canvas):
    corners = [corner for box in chosen for corner in (box[:2], (box.right - 1, box.bottom - 1))]
    layout = sparse.arrange(chosen, CellBox(*cv2.boundingRect(np.array(corners))), canvas, FRAME)
    assert layout or len(chosen) > 1 or chosen[0].width > canvas[0] or chosen[0].height > canvas[1]
    shown, used = np.zeros(FRAME[::-1], bool), np.zeros(canvas[::-1], int)
    for box, place in layout or []:
        assert shown[box.slices(1)].shape == used[place.slices(1)].shape == (box.height, box.width)
        shown[box.slices(1)] = True
        used[place.slices(1)] += 1
    assert used.max() <= 1
    assert not layout or all(shown[box.slices(1)].all() for box in chosen)


@pytest.fixture
def pixels_seen(monkeypatch):
    seen, call = [], CpuNetwork.__call__

    def counting(self, now, *others):
        seen.append(now.size // 3)
        return call(self, now, *others)

    monkeypatch.setattr(CpuNetwork, "__call__", counting)
    return seen


def test_a_still_picture_costs_no_inference(pixels_seen):
    segmenter, (frame,) = moseg.Segmenter(), crossings(0.04, [])
    assert not any(segmenter.apply(frame).any() for _ in range(50))
    assert pixels_seen == []


def test_a_part_of_the_picture_gives_the_mask_of_the_whole(pixels_seen, monkeypatch):
    frames = crossings(4, [(1, 4)])
    masks, costs = [], []
    for compiling in (0, np.inf):
        monkeypatch.setattr(sparse, "COMPILING", compiling)
        masks.append(list(map(moseg.Segmenter().apply, frames)))
        costs.append(sum(pixels_seen))
        pixels_seen.clear()
    assert f_measure(*masks) > 0.97
    assert costs[0] < 0.7 * costs[1]


def with_and_without_propagation(frames, pixels_seen, monkeypatch):
    for span in (propagation.SPAN, 0):
        monkeypatch.setattr(propagation, "SPAN", span)
        pixels_seen.clear()
        yield list(map(moseg.Segmenter().apply, frames)), len(pixels_seen)


def test_flow_stands_in_for_the_network_where_movement_is_smooth(pixels_seen, monkeypatch):
    frames = crossings(4, [(1, 7)])
    (moved, few), (inferred, many) = with_and_without_propagation(frames, pixels_seen, monkeypatch)
    assert f_measure(moved, inferred) > 0.97
    assert few < 0.75 * many


def test_flow_does_not_stand_in_for_what_jumps(pixels_seen, monkeypatch):
    frames = crossings(3, [(1, 1.3), (1.5, 1.8), (2, 2.3)])
    (moved, _), (inferred, _) = with_and_without_propagation(frames, pixels_seen, monkeypatch)
    assert f_measure(moved, inferred) > 0.99


def test_a_closer_looks_patch_moves_with_its_object():
    background = np.full((256, 320, 3), 100, np.uint8)
    pattern = cv2.resize(np.random.default_rng(0).integers(150, 255, (8, 8, 3), np.uint8), (64, 64))
    then, now, levels = background.copy(), background.copy(), np.zeros((128, 160), np.uint8)
    then[96:160, 96:160], now[96:160, 100:164], levels[48:80, 48:80] = pattern, pattern, 255
    patch = Patch(np.s_[360:400, 370:410], np.full((4, 4), 255, np.uint8))
    keyframe = propagation.Keyframe(then, Logits(levels, (960, 768), [patch]), 0)
    (((rows, columns), _),) = keyframe.propagate(now, background, np.full((64, 80), 20.0), 0.04).patches
    assert (rows.start, columns.start) == pytest.approx((360, 382), abs=2)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "start", "end"), [("small-4k", 1.8, 3.8), ("satellite", 2.3, 5.8)])
def test_a_tiny_mover_is_masked_in_most_frames(name, start, end):
    marked = []
    for frame in moseg.segment(real_footage(f"cases/{name}.mp4")):
        area = cv2.countNonZero(frame.mask)
        assert area < 0.001 * frame.mask.size
        assert frame.time > start - 1 or not area
        if start <= frame.time <= end:
            marked.append(area > 0)
    assert np.mean(marked) > 0.75
