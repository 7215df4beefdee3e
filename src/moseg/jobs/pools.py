"""Places where work runs."""

import os
import signal
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from moseg.threads import WORKER_NUMBER, cores, thread_limits


class WorkerCrash(Exception):
    """The worker died, so the work may be tried again."""


class Pool(ABC):
    """Runs work, and gives a future for each piece."""

    @abstractmethod
    def capacity(self) -> int:
        """Return how much work may be under way at once."""

    @abstractmethod
    def submit(self, work: Callable[[], Any]) -> Future[Any]:
        """Start the work."""

    def result(self, future: Future[Any]) -> Any:
        """Called once for each future that is done."""
        return future.result()

    def close(self) -> None:  # noqa: B027
        """Stop whatever is still under way."""


class InlinePool(Pool):
    """Runs each piece of work at once, in this process."""

    def capacity(self) -> int:
        return 1

    def submit(self, work: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(work())
        return future


class ProcessPool(Pool):
    """Each worker is an executor of its own, so that its death costs no other its work.

    Unlike the standard library's, loky's workers do not run the user's script again.
    """

    def __init__(self, count: int):
        self._count = count
        self._idle: list[Any] = []
        self._busy: dict[Future[Any], Any] = {}
        self._numbers: dict[Any, int] = {}  # of the living workers, by which they share out the GPUs
        # Nothing is sent. The system closes our end however this process dies, and the workers see that.
        self._lifeline, self._our_end = Pipe(duplex=False)

    def capacity(self) -> int:
        return self._count

    def submit(self, work: Callable[[], Any]) -> Future[Any]:
        worker = self._idle.pop() if self._idle else self._new_worker()
        try:
            future: Future[Any] = worker.submit(work)
        except BrokenExecutor:  # it died while idle
            del self._numbers[worker]
            return self.submit(work)
        self._busy[future] = worker
        return future

    def _new_worker(self) -> Any:
        from loky import ProcessPoolExecutor  # type: ignore[import-untyped]

        env = thread_limits(max(cores() // self._count, 1))
        env["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e15"  # or it would take a large frame or a model for a leak
        number = min(set(range(len(self._numbers) + 1)) - set(self._numbers.values()))
        env[WORKER_NUMBER] = str(number)
        worker = ProcessPoolExecutor(1, initializer=_follow, initargs=(self._lifeline,), env=env)
        self._numbers[worker] = number
        return worker

    def result(self, future: Future[Any]) -> Any:
        worker = self._busy.pop(future)
        if isinstance(future.exception(), BrokenExecutor):
            worker.shutdown()
            del self._numbers[worker]
            raise WorkerCrash
        self._idle.append(worker)
        return future.result()

    def close(self) -> None:
        for worker in (*self._idle, *self._busy.values()):
            worker.shutdown(kill_workers=worker not in self._idle)
        self._lifeline.close()
        self._our_end.close()


def _follow(lifeline: Connection) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
