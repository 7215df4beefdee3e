"""Sequences written by several processes, none of which outlives the run."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from moseg.data.isd.sequence import write_sequence
from moseg.data.isd.settings import Shot
from moseg.errors import MosegError

_frames: Any = None  # in a worker: the count that all of them share


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def share_cores(workers: int) -> None:
    """Tell the software renderer and the libraries how many threads each process may use."""
    threads = cores() // workers
    os.environ.setdefault("LP_NUM_THREADS", str(threads if threads > 1 else 0))
    for name in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, "1")


def write_all(shots: Sequence[Shot], root: Path, workers: int, report: Callable[[int], None]) -> None:
    """`report` is given the count of frames written."""
    spawn = multiprocessing.get_context("spawn")  # OpenGL does not survive a fork
    frames = spawn.Value("q", 0)
    lifeline, held = spawn.Pipe(duplex=False)
    with ProcessPoolExecutor(workers, spawn, _start, (frames, lifeline)) as pool:
        try:
            running = {pool.submit(write_sequence, shot, root, _count) for shot in shots}
            while running:
                finished, running = wait(running, timeout=0.25)
                for future in finished:
                    future.result()
                report(frames.get_obj().value)
        except BaseException as error:
            held.close()
            if isinstance(error, BrokenProcessPool):
                raise MosegError(
                    "a worker died, perhaps for want of memory; pass --resume to go on"
                ) from None
            raise


def _start(frames: Any, lifeline: Connection) -> None:
    global _frames
    _frames = frames
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C

    def watch() -> None:
        lifeline.poll(None)  # returns when the parent closes its end, or is killed
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _count() -> None:
    with _frames.get_lock():
        _frames.value += 1
