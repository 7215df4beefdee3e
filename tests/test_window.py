"""MUSTAN on the core alone: its window of frames, and the camera that it follows."""

import pickle
from pathlib import Path

import cv2
import numpy as np
import pytest
from footage import crossings, f_measure, spans_of, street_clip, write_video

import moseg
from moseg.methods.mustan.runtime import CpuRunner
from moseg.methods.window import Window


@pytest.mark.parametrize("fps", [0.3, 5, 25, 240])
def test_the_window_looks_back_by_time_in_bounded_memory(fps):
    window = Window(3, [-1.0])
    for time in np.arange(0, 30, 1 / fps):
        first, second = window.earlier(time, 2)
        if time > 8:
            assert 2 - 1e-3 <= time - first <= 2.5 + 1 / fps
            assert second < first and 4 - 1e-3 <= time - second <= 4.5 + 2 / fps
        if window.is_due(time, 2):
            window.keep(time, time, 2)
        assert len(window.kept) <= 12


def test_a_fixed_cameras_earlier_frames_are_encoded_once_for_each_place(clip, monkeypatch):
    held, hold = [], CpuRunner._hold
    monkeypatch.setattr(CpuRunner, "_hold", lambda self, *given: held.append(given) or hold(self, *given))
    list(moseg.segment(clip[0][:20], method="mustan2", live=True))
    assert [place for place, _ in held] == [0, 1]


def test_reading_ahead_finds_what_is_in_the_first_frame(clip):
    first = next(moseg.segment(clip[0], method="mustan2"))
    assert f_measure([first.mask], clip[1][:1]) > 0.6


@pytest.mark.parametrize("method", ["mustan1", "mustan2"])
def test_scan(method):
    events = moseg.scan(write_video(Path("a.mp4"), crossings(8, [(3, 5)], 10), rate=10), method=method)
    assert spans_of(events) == pytest.approx(np.array([[3, 5]]), abs=0.3)


MOVES = {  # the zoom and the shift in pixels, at a frame's index
    "shake": lambda index: (1.2, *np.random.default_rng(index).uniform(-8, 8, 2)),
    "pan": lambda index: (1.3, index - 30, 0),
    "zoom": lambda index: (1.05 + index / 200, 0, 0),
}


def filmed(images, move):
    for index, image in enumerate(images):
        zoom, *shift = MOVES[move](index)
        matrix = cv2.getRotationMatrix2D((160, 90), 0, zoom)
        matrix[:, 2] += shift
        yield cv2.warpAffine(image, matrix, (320, 180))


@pytest.fixture(scope="module")
def long_clip():
    return street_clip(60, rate=10)


@pytest.mark.slow
@pytest.mark.parametrize("move", MOVES)
def test_the_window_follows_the_camera(long_clip, move):
    frames, truths = (list(filmed(images, move)) for images in long_clip)
    masks = [frame.mask for frame in moseg.segment(frames, method="mustan2", fps=10)]
    assert f_measure(masks, [truth > 127 for truth in truths]) > 0.8


def test_a_copy_and_a_saved_scene_go_on_with_a_moving_camera(long_clip):
    *frames, last = filmed(long_clip[0][:32], "pan")
    segmenter = moseg.Segmenter("mustan2", fps=10)
    for frame in frames:
        segmenter.apply(frame)
    segmenter.save("scene")
    copied, loaded = pickle.loads(pickle.dumps(segmenter)), moseg.Segmenter.load("scene")
    expected = segmenter.apply(last)
    assert np.array_equal(copied.apply(last), expected)
    assert f_measure([loaded.apply(last)], [expected]) > 0.9
