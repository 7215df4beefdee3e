"""A damaged file yields what can be decoded, and every lost frame lies in a reported gap."""

import numpy as np
import pytest
from footage import moseg_command, number_on, numbered, write_images, write_video

import moseg
from moseg.video import open_source

COUNT = 100
KINDS = [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.avi", "mjpeg")]


def recording(folder, name="a.mp4", codec="libx264"):
    pixels = "yuvj420p" if codec == "mjpeg" else "yuv420p"
    return write_video(folder / name, numbered(COUNT), codec=codec, pix_fmt=pixels, options={"g": "10"})


def wipe(path, start, share):
    content = bytearray(path.read_bytes())
    first, count = int(len(content) * start), int(len(content) * share)
    content[first : first + count] = bytes(count)
    path.write_bytes(content)


def read_accounted(path):
    gaps = []
    pictures = list(open_source(path).read(gaps))

    def in_gap(index):
        return any(gap.start - 0.021 <= index / 25 <= gap.end + 0.021 for gap in gaps)

    shown = {round(time * 25): number_on(image) for time, image in pictures}
    assert [index for index in range(COUNT) if shown.get(index) != index and not in_gap(index)] == []
    return shown, gaps


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("name", "codec"), KINDS)
def test_hole(tmp_path, name, codec, seed):
    path = recording(tmp_path, name, codec)
    wipe(path, np.random.default_rng(seed).uniform(0.3, 0.6), 0.08)
    shown, gaps = read_accounted(path)
    assert shown[COUNT - 1] == COUNT - 1
    assert 0 < sum(gap.end - gap.start for gap in gaps) < 2


@pytest.mark.parametrize("share", [0.5, 0.9])
@pytest.mark.parametrize(("name", "codec"), [*KINDS, ("a.flv", "libx264")])
def test_cut_short(tmp_path, name, codec, share):
    path = recording(tmp_path, name, codec)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    shown, gaps = read_accounted(path)
    assert len(shown) > COUNT * (share - 0.2)
    assert gaps[-1].cause == "the file ends early"


def test_unreadable_image_in_a_folder(tmp_path):
    folder = write_images(tmp_path / "frames", numbered(6))
    (folder / "000003.png").write_bytes(b"")
    run = moseg.segment(folder, method="mog2")
    with pytest.warns(moseg.DamageWarning, match="000003.png"):
        assert [round(frame.time * 25) for frame in run] == [0, 1, 3, 4, 5]
    assert [(gap.start, gap.end) for gap in run.gaps] == [(0.08, 0.12)]


def test_command_says_what_was_lost(tmp_path):
    path = recording(tmp_path)
    wipe(path, 0.5, 0.08)
    shown, gaps = read_accounted(path)
    result = moseg_command("segment", path, "--masks", "masks")
    assert result.returncode == 3
    assert result.stderr == f"moseg: {path}: lost {gaps[0]}\n"
    assert len(list((tmp_path / "masks").iterdir())) == len(shown)
