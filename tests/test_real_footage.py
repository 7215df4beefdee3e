"""Guards for the headline scores in docs/results.md, on the real footage that MOSEG_DATA names.

Each bound leaves room for the small differences between CPUs.
"""

import pytest
from footage import real_footage, spans_of
from scanning import piped, scores, total

import moseg
from moseg import methods
from moseg.data.labelled import find_videos
from moseg.evaluation.scoring import computed_masks, score
from moseg.methods.base import MethodSettings

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("videos", "least"),
    [("sbi7", 0.956), ("faint", 0.72), ("wild", 0.72), ("dev/traffic", 0.86)],
)
def test_masks(videos, least):
    found = [
        score(video, computed_masks(video, methods.create(methods.DEFAULT, MethodSettings())))
        for video in find_videos(real_footage(f"videos/{videos}"))
    ]
    assert sum(each.counts.metrics()["f"] for each in found) / len(found) >= least


@pytest.mark.parametrize(("clips", "covered"), [("field", 0.9), ("cases", 0.9)])
def test_events(clips, covered):
    result = total(scores(real_footage(clips), lambda path: spans_of(moseg.scan(path)).tolist()))
    assert result.missed == 0
    assert result.covered >= covered
    assert result.false <= 0.02


def test_piped_events():
    result = total(scores(real_footage("cases"), lambda path: piped(path)[1]))
    assert result.missed == 0
    assert result.covered >= 0.9
    assert result.false <= 0.02


def test_an_event_boxes_all_of_a_large_object():
    (event,) = moseg.scan(real_footage("videos/wild/blackswan/input.mp4"))
    left, top, right, bottom = event.box
    assert (right - left) * (bottom - top) > 100 * 100


def test_ids_are_for_real_objects():
    events = moseg.scan(real_footage("videos/dev/highway/input.mp4"), line="0,160 320,160")
    assert sum(len(event.crossings) for event in events) == pytest.approx(27, abs=1)
    assert 27 <= sum(event.objects for event in events) <= 60
