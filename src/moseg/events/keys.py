"""Telling whether stored tracks are those that a scan would find now."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from moseg.events.settings import DetectionSettings
from moseg.methods.digest import weights_digest
from moseg.video.datasets import labelled_input

VERSION = 3  # of the scanner; raise it with any change that gives other tracks


def detection_key(settings: DetectionSettings) -> str:
    """Return what changes whenever the same footage would give other tracks."""
    values = {name: getattr(settings, name) for name in DetectionSettings.model_fields if name != "device"}
    values["weights"] = weights_digest(settings.method, settings.weights)
    return digest_of([VERSION, values])


def serving_keys(settings: DetectionSettings) -> Iterator[str]:
    """Yield the keys of the tracks that would do: those asked for, and those of a more thorough scan."""
    for changes in ({}, {"label": True}, {"quick": False}, {"label": True, "quick": False}):
        yield detection_key(settings.model_copy(update=changes))


def model_name(method: str, weights: Path | None) -> str:
    """Return the scanner's version, the method and its weights, as a recording stores them."""
    return f"{VERSION} {method} {'own' if weights else weights_digest(method, None)[:12]}"


@lru_cache
def is_current(model: str) -> bool:
    """Tell whether this release would scan with the model that `model_name` once gave."""
    version, method, weights = [*model.split(" "), "", ""][:3]
    return version == str(VERSION) and (weights == "own" or model == model_name(method, None))


def stamp_of(paths: Sequence[str]) -> str:
    """Return the footage's size, a colon, and a hash that changes with it.

    The hash is of names, sizes and times of change: reading every byte would take a good part of a scan.
    """
    try:
        sources = [(labelled_input(path) if path.is_dir() else None) or path for path in map(Path, paths)]
        files = [file for path in sources for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
        facts = [(file.name, (stat := file.stat()).st_size, stat.st_mtime_ns) for file in files]
    except OSError:  # its job will tell why
        return ""
    return f"{sum(size for _, size, _ in facts)}:{digest_of(facts)}"


def digest_of(value: Any) -> str:
    """Return a short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]
