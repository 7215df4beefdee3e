"""The methods by name. Each is imported only when it is used."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from moseg.errors import MosegError

if TYPE_CHECKING:
    from moseg.methods.base import Method, Settings


class Entry(NamedTuple):
    location: str
    summary: str


DEFAULT = "scene"
METHODS = {
    "scene": Entry("scene.method:SceneMethod", "a small network compares each frame with a remembered scene"),
    "mog2": Entry("opencv:Mog2", "OpenCV's Gaussian mixtures, without shadows and specks"),
    "knn": Entry("opencv:Knn", "OpenCV's nearest neighbours, without shadows and specks"),
}


def create(name: str, settings: "Settings") -> "Method":
    if name not in METHODS:
        raise MosegError(f"method {name!r}: unknown; choose from {', '.join(METHODS)}")
    module, _, kind = METHODS[name].location.partition(":")
    method: Method = getattr(import_module(f"{__name__}.{module}"), kind)(settings)
    return method
