"""Find what moves in a video.

for frame in moseg.segment("door.mp4"):
    print(frame.index, frame.time, frame.mask.mean())

mask = moseg.Segmenter().apply(bgr)
events = moseg.scan("night.mp4")
"""

from importlib import import_module
from typing import TYPE_CHECKING

from moseg.errors import DamageWarning, FrameError, MosegError

if TYPE_CHECKING:
    from moseg.events.finder import Event
    from moseg.events.scan import Scan, Unread
    from moseg.objects import Objects
    from moseg.scanning import scan
    from moseg.segmentation import Frame, Segmentation, segment
    from moseg.segmenter import Segmenter
    from moseg.video import Gap

__all__ = [
    "DamageWarning",
    "Event",
    "Frame",
    "FrameError",
    "Gap",
    "MosegError",
    "Objects",
    "Scan",
    "Segmentation",
    "Segmenter",
    "Unread",
    "scan",
    "segment",
]
__version__ = "0.1.0"

# Imported on first use, so that `moseg --help` does not wait for OpenCV.
_HOMES = {
    "Event": "events.finder",
    "Objects": "objects",
    "Scan": "events.scan",
    "Unread": "events.scan",
    "scan": "scanning",
    "Frame": "segmentation",
    "Gap": "video",
    "Segmentation": "segmentation",
    "Segmenter": "segmenter",
    "segment": "segmentation",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'moseg' has no attribute {name!r}")
        return getattr(import_module(f"moseg.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
