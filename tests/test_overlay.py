"""The overlay keeps the source's timing, and plays in a real browser."""

from pathlib import Path

import numpy as np
import pytest
from footage import moseg_command, number_on, numbered, write_video

from moseg.outputs.overlay import draw
from moseg.video import open_source

TIMES = [0, 0.04, 0.08, 0.5, 0.9, 0.94, 1.2, 1.3]
PLAY = """async () => {
    const video = document.querySelector("video");
    await video.play();
    await new Promise((done, fail) => { video.onended = done; video.onerror = fail; });
    const frames = video.getVideoPlaybackQuality().totalVideoFrames;
    return [video.videoWidth, video.videoHeight, video.duration, frames];
}"""


@pytest.fixture(params=["overlay.mp4", "overlay.webm"])
def overlay(request, tmp_path):
    source = write_video(tmp_path / "in.mkv", numbered(8, (131, 97)), TIMES, codec="ffv1")
    result = moseg_command("segment", source, "--overlay", request.param)
    assert result.returncode == 0, result.stderr
    return tmp_path / request.param


def test_keeps_frames_and_times(overlay):
    pictures = list(open_source(overlay).read([]))
    assert [picture.time for picture in pictures] == pytest.approx(TIMES, abs=0.002)
    assert [number_on(picture.image) for picture in pictures] == list(range(8))


def test_plays_in_chromium(overlay, tab):
    page = Path("page.html").resolve()
    page.write_text(f'<video muted src="{overlay.name}"></video>')
    tab.goto(page.as_uri())
    width, height, duration, frames = tab.evaluate(PLAY)
    assert (width, height, frames) == (132, 98, 8)
    assert duration == pytest.approx(1.4, abs=0.07)


def test_only_the_mask_is_tinted():
    image, mask = np.full((40, 40, 3), 100, np.uint8), np.zeros((40, 40), np.uint8)
    mask[10:20, 5:30] = 255
    assert np.array_equal((draw(image, mask) != image).any(2), mask > 0)
