"""Overlapping the stages of a run. Queues are short, so memory does not grow with a video's length."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache, wraps
from typing import ParamSpec, TypeVar

T = TypeVar("T")
P = ParamSpec("P")

DEPTH = 4
WORKER_NUMBER = "MOSEG_WORKER"  # in the environment of each process of a pool; it counts from 0


def cores() -> int:
    """Return how many cores this process may use, given its affinity and a container's CPU quota.

    LOKY_MAX_CPU_COUNT lowers the count, which is how a worker learns its share. OMP_NUM_THREADS does not,
    since libraries such as ultralytics set it to 1 when they are imported.
    """
    from loky import cpu_count  # type: ignore[import-untyped]

    return int(cpu_count())


def thread_limits(threads: int) -> dict[str, str]:
    """Return the environment variables that hold a worker, and the libraries in it, to so many threads."""
    names = "LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"
    return dict.fromkeys(names, str(threads))


def shared(load: Callable[P, T]) -> Callable[P, T]:
    """Keep the latest result for all of this process's threads. Those that ask at once wait for one call."""
    kept: Callable[..., T] = lru_cache(1)(load)
    lock = threading.Lock()

    @wraps(load)
    def get(*arguments: P.args, **options: P.kwargs) -> T:
        with lock:
            return kept(*arguments, **options)

    return get


def prefetch(items: Iterator[T], depth: int = DEPTH) -> Generator[T, None, None]:
    """Yield the items, which another thread takes a few steps early. None of them may be None."""
    with ThreadPoolExecutor(1, "moseg-read") as pool:
        coming = deque(pool.submit(next, items, None) for _ in range(depth))
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, items, None))
            yield item


@contextmanager
def write_behind(work: Callable[[T], object]) -> Iterator[Callable[[T], None]]:
    """Give a function that hands items to `work` on another thread, in order; its errors are raised here."""
    with ThreadPoolExecutor(1, "moseg-write") as pool:
        pending: deque[Future[object]] = deque()

        def submit(item: T) -> None:
            pending.append(pool.submit(work, item))
            if len(pending) > DEPTH:
                pending.popleft().result()

        yield submit
        for future in pending:
            future.result()
