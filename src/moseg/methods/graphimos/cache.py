"""Slow results, kept on disk under a digest of all that they depend on."""

import contextlib
import hashlib
import os
import zlib
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from platformdirs import user_cache_path

from moseg.errors import OutputError
from moseg.methods.base import State
from moseg.storage.files import atomic_write

VERSION = 2  # part of every key; it changes whenever proposals or features do
PER_FOLDER = 1000  # entries in each of 256 folders; past that, the oldest go


def key_of(*parts: str | bytes) -> str:
    """Return a digest of these parts and of the cache's version."""
    digests = (hashlib.sha256(part.encode() if isinstance(part, str) else part).digest() for part in parts)
    return hashlib.sha256(bytes([VERSION]) + b"".join(digests)).hexdigest()


def load(key: str) -> State | None:
    """Return the arrays under this key, or None if they are absent or damaged."""
    try:
        with np.load(_path(key), allow_pickle=False) as stored:
            return dict(stored)
    except (OSError, ValueError, EOFError, BadZipFile, zlib.error):
        return None


def store(key: str, arrays: State) -> None:
    """A cache that cannot be written costs only time, so it stops nothing."""
    path = _path(key)
    with contextlib.suppress(OSError, OutputError):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)  # outlines of what a camera saw are private
        with atomic_write(path) as scratch, scratch.open("wb") as file:
            np.savez_compressed(file, **arrays)  # type: ignore[arg-type]
        if len(entries := list(path.parent.glob("?" * len(key) + ".npz"))) > PER_FOLDER:
            min(entries, key=os.path.getmtime).unlink()


def _path(key: str) -> Path:
    return Path(os.environ.get("MOSEG_CACHE") or user_cache_path("moseg"), key[:2], f"{key}.npz")
