"""Models stay loaded from one job to the next."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

_kept = threading.local()  # a method follows one camera, so each thread has its own


def loaded(load: Callable[..., T], weights: Path | None, *settings: object) -> T:
    """Return what `load` gives for the settings. Weights may change while a cluster's worker lives."""
    key = load, settings, weights and weights.is_file() and weights.stat().st_mtime_ns
    if getattr(_kept, "key", None) != key:
        _kept.model, _kept.key = load(*settings), key
    model: T = _kept.model
    return model
