"""Processes that render, none of which outlives the run.

All OpenGL stays in them. Mesa starts threads of the lowest priority, which keep a killed process, and so its
workers, alive for seconds on a busy machine.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from moseg.data.isd.estimate import Estimate, estimate
from moseg.data.isd.sequence import write_sequence
from moseg.data.isd.settings import Shot
from moseg.errors import MosegError

_frames: Any = None  # in a worker: the count that all of them share


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    def __init__(self, count: int):
        threads = cores() // count
        os.environ.setdefault("LP_NUM_THREADS", str(threads if threads > 1 else 0))  # the software renderer's
        for name in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
            os.environ.setdefault(name, "1")
        spawn = multiprocessing.get_context("spawn")
        self._count, self._frames = count, spawn.Value("q", 0)
        lifeline, self._held = spawn.Pipe(duplex=False)
        self._pool = ProcessPoolExecutor(count, spawn, _start, (self._frames, lifeline))

    def estimate(self, shots: Sequence[Shot]) -> Estimate:
        with self._watched():
            return self._pool.submit(estimate, shots, self._count, cores()).result()

    def write(self, shots: Sequence[Shot], root: Path, report: Callable[[int], None]) -> None:
        """`report` is given the count of frames written."""
        with self._watched():
            running = {self._pool.submit(write_sequence, shot, root, _count_frame) for shot in shots}
            while running:
                finished, running = wait(running, timeout=0.25)
                for future in finished:
                    future.result()
                report(self._frames.get_obj().value)

    def close(self) -> None:
        """End the workers now, whatever they are doing."""
        self._held.close()
        self._pool.shutdown()

    @contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.close()  # before the caller clears away what they were writing
            if isinstance(error, BrokenProcessPool):
                raise MosegError("a worker died, perhaps for want of memory; --resume goes on") from None
            raise


def _start(frames: Any, lifeline: Connection) -> None:
    global _frames
    _frames = frames
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C

    def watch() -> None:
        lifeline.poll(None)  # returns when the parent closes its end, or is killed
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _count_frame() -> None:
    with _frames.get_lock():
        _frames.value += 1
