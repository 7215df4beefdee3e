"""The methods by name. Each is imported only when it is used."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from moseg.errors import MosegError, needs_extra

if TYPE_CHECKING:
    from moseg.methods.base import Method, MethodSettings


class MethodEntry(NamedTuple):
    """Where a method's class is, what it does, and the extra that it needs."""

    location: str
    summary: str
    extra: str = ""


DEFAULT = "scene"
METHODS = {
    "scene": MethodEntry(
        "scene.method:SceneMethod", "a small network compares each frame with a remembered scene"
    ),
    "mustan1": MethodEntry("mustan.method:Mustan1Method", "MUSTAN1: a window of frames guides attention"),
    "mustan2": MethodEntry(
        "mustan.method:Mustan2Method", "MUSTAN2: a window's frames are fused at each scale"
    ),
    "graphimos": MethodEntry(
        "graphimos.method:GraphImos", "a graph network sorts objects into moving and static", "graph"
    ),
    "unet": MethodEntry("mustan.method:UNetMethod", "MUSTAN's baseline, which sees one frame"),
    "attention-unet": MethodEntry("mustan.method:AttentionUNetMethod", "the same with attention gates"),
    "mog2": MethodEntry("opencv:Mog2", "OpenCV's Gaussian mixtures, without shadows and specks"),
    "knn": MethodEntry("opencv:Knn", "OpenCV's nearest neighbours, without shadows and specks"),
}


def create(name: str, settings: "MethodSettings") -> "Method":
    """Import and load the method of this name."""
    if name not in METHODS:
        raise MosegError(f"method {name!r}: unknown; choose from {', '.join(METHODS)}")
    module, _, kind = METHODS[name].location.partition(":")
    with needs_extra(name, METHODS[name].extra):
        method: Method = getattr(import_module(f"{__name__}.{module}"), kind)(settings)
    return method
