"""From what a user names (files, folders, patterns) to the videos to read."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from moseg import images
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


def check_address(name: str) -> None:
    """Refuse an address that has been through `Path`. It may hold a password, so it is not repeated."""
    if address := re.match(r"(\w{2,}):/(?!/)", name):
        raise MosegError(f"{address[1]}://...: give an address as text, with ://")


class Inputs(NamedTuple):
    names: list[str]
    root: Path | None  # the folder above all that was named; None for one video or stream named as such

    def place(self, name: str) -> Path:
        """Return a path that tells a video from the others, and stays the same as more turn up."""
        return absolute(name).relative_to(self.root or absolute(name).parent)


def find_inputs(names: Iterable[str | os.PathLike[str]], for_cluster: bool = False) -> Inputs:
    """Expand folders and patterns, in the order of their names. A folder with no video is one of frames."""
    found: dict[str, str] = {}
    given, roots = [os.fspath(name) for name in names], []
    for name in given:
        if is_stream(name):
            if for_cluster:
                raise MosegError("cluster: takes files, not a live source")
            if len(given) > 1:
                raise MosegError("input: a live source never ends, so it must be the only one")
            return Inputs(given, None)
        check_address(name)
        paths = [Path(name)] if Path(name).exists() else _matches(name)
        if not paths:
            raise MosegError(f"{name}: no such file or folder")
        videos = [video for path in paths for video in _videos_in(path) or [path]]
        for video in videos:
            found.setdefault(str(video.resolve()), str(video))
        fixed = name if Path(name).exists() else _fixed_part(name)
        roots.append(absolute(fixed).parent if videos == [Path(fixed)] else absolute(fixed))
    if not found:
        raise MosegError("input: none was given")
    lone = [*map(Path, given)] == [*map(Path, found.values())] and len(given) == 1
    return Inputs(list(found.values()), None if lone else Path(os.path.commonpath(roots)))


def absolute(name: str) -> Path:
    return Path(os.path.abspath(name))  # noqa: PTH100 - links stay as the user knows them


def _fixed_part(pattern: str) -> str:
    return re.split(r"[^/\\]*[*?[]", pattern)[0]


def _matches(pattern: str) -> list[Path]:
    paths = sorted(map(Path, glob.glob(pattern, recursive=True)), key=_natural)  # noqa: PTH207
    depth = len(Path(_fixed_part(pattern)).parts)
    # A wildcard does not reach into results.
    return [p for p in paths if not any((f / MARK).exists() for f in (p, *p.parents) if len(f.parts) > depth)]


def _videos_in(path: Path) -> list[Path]:
    """A stray video does not stop a folder of frames from being one."""
    if not path.is_dir():
        return []
    videos = _videos_under(path, {path.resolve()})
    frames = sum(child.suffix.lower() in images.SUFFIXES for child in path.iterdir())
    return videos if frames <= 20 * len(videos) else []


def _videos_under(folder: Path, visited: set[Path]) -> list[Path]:
    try:
        children = sorted(folder.iterdir(), key=_natural)
    except OSError:  # as an input of its own, it is reported and stops nothing else
        return [folder]
    videos = []
    for child in children:
        if child.name.startswith("."):
            continue
        if not child.is_dir():
            videos += [child] * (child.suffix.lower() in SUFFIXES)
        elif not os.path.exists(child / MARK) and child.resolve() not in visited:  # noqa: PTH110
            visited.add(child.resolve())
            videos += _videos_under(child, visited)
    return videos


def _natural(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))
