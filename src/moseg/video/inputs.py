"""From what a user names (files, folders, patterns) to the videos to read."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path

from moseg.errors import MosegError

# fmt: off
SUFFIXES = {
    ".264", ".265", ".3gp", ".asf", ".avi", ".dav", ".flv", ".h264", ".h265", ".hevc", ".m2ts", ".m4v",
    ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob",
    ".webm", ".wmv",
}
# fmt: on
MARK = ".moseg"  # in a folder of results, so that its clips are not taken for footage


def is_stream(name: str) -> bool:
    return name == "-" or bool(re.match(r"\w{2,}://|/dev/video\d", name))


def find_inputs(names: Iterable[str | os.PathLike[str]]) -> list[str]:
    """Expand folders and patterns, in the order of their names. A folder with no video is one of frames."""
    found: dict[str, str] = {}
    for name in (os.fspath(name) for name in names):
        if is_stream(name):
            found[name] = name
            continue
        if re.match(r"\w{2,}:/", name):  # an address that has been through `Path`
            raise MosegError(f"{name.partition(':')[0]}: give an address as text, with ://")
        paths = [Path(name)] if Path(name).exists() else [Path(p) for p in glob.glob(name, recursive=True)]  # noqa: PTH207
        if not paths:
            raise MosegError(f"{name}: no such file or folder")
        for path in sorted(paths, key=_natural):
            for video in (_videos_under(path) if path.is_dir() else None) or [path]:
                found.setdefault(str(video.resolve()), str(video))
    if not found:
        raise MosegError("input: none was given")
    return list(found.values())


def _videos_under(folder: Path) -> list[Path]:
    videos = []
    for child in sorted(folder.iterdir(), key=_natural):
        if child.name.startswith("."):
            continue
        if child.is_dir() and not (child / MARK).exists():
            videos += _videos_under(child)
        elif child.suffix.lower() in SUFFIXES:
            videos.append(child)
    return videos


def _natural(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))
