"""What moseg raises and warns about."""


class MosegError(Exception):
    """Input that cannot be used. The message is one line that names the thing and the cause."""


class OutputError(MosegError):
    """A result that cannot be written. Unlike one bad input among many, it ends a run."""


class FrameError(MosegError, ValueError):
    """An array that is not an image."""


class DamageWarning(UserWarning):
    """A stretch of a video could not be read."""
