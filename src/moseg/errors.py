"""What moseg raises and warns about."""

from collections.abc import Iterator
from contextlib import contextmanager


class MosegError(Exception):
    """Input that cannot be used. The message is one line that names the thing and the cause."""


class OutputError(MosegError):
    """A result that cannot be written. Unlike one bad input among many, it ends a run."""


class PastTheEnd(MosegError):
    """A time range begins after the video has ended."""


class FrameError(MosegError, ValueError):
    """An array that is not an image."""


class DamageWarning(UserWarning):
    """A stretch of a video could not be read."""


@contextmanager
def needs_extra(feature: str, extra: str) -> Iterator[None]:
    """Turn a failed import into the command that installs what is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f"in moseg's source folder, run: pip install '.[{extra}]'"
        raise MosegError(f"{feature} needs {error.name}; {advice}") from None
