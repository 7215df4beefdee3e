"""Work on a Ray cluster that the user has started."""

import logging
import math
import os
import re
import socket
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

import moseg
from moseg.errors import MosegError
from moseg.jobs.pools import Pool, WorkerCrash
from moseg.threads import thread_limits

MOST_ON_A_GPU = 8  # workers
PATIENCE = 10  # seconds to reach the head


class Cluster(Pool):
    """A pool whose workers are Ray tasks."""

    def __init__(self, address: str, workers: int | None, gpu: bool):
        self._address, self._workers = address, workers
        self._running: dict[Future[Any], Any] = {}
        self._ours = not ray.is_initialized()
        if self._ours:
            _connect(address)
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("GPU")]
        if gpu and not nodes:
            self.close()
            raise MosegError(f"cluster {address}: has no GPU")
        share = gpu_share(nodes, workers) if gpu else 0
        # A process keeps the GPU that it first used, whichever Ray gives its next task. So it gets no next.
        self._task = ray.remote(num_cpus=1, num_gpus=share, max_retries=0, max_calls=int(gpu))(_work)

    def capacity(self) -> int:
        """Twice the cores, so that each has its next job at hand."""
        return self._workers or 2 * int(ray.cluster_resources().get("CPU", 1))

    def submit(self, work: Callable[[], Any]) -> Future[Any]:
        reference = self._task.remote(work, moseg.__version__)
        future: Future[Any] = reference.future()
        self._running[future] = reference
        return future

    def result(self, future: Future[Any]) -> Any:
        del self._running[future]
        try:
            return future.result()
        except RayTaskError as error:  # jobs return their errors, so this is the node's
            cause = str(error.cause).strip().splitlines()[-1]
            raise MosegError(f"cluster {self._address}: a node cannot run moseg: {cause}") from None
        except RayError:
            raise WorkerCrash from None

    def close(self) -> None:
        for reference in self._running.values():
            ray.cancel(reference, force=True)
        if self._ours:
            ray.shutdown()


def gpu_share(nodes: list[dict[str, float]], workers: int | None) -> float:
    """Return what a worker asks for. Ray fills one GPU before the next, so less would leave some idle."""
    cores, gpus = (sum(node.get(kind, 0) for node in nodes) for kind in ("CPU", "GPU"))
    sharing = min(max(math.ceil(min(workers or cores, cores) / gpus), 1), MOST_ON_A_GPU)
    return 10_000 // sharing / 10_000  # Ray counts in these steps


def _connect(address: str) -> None:
    # Any other form of address would make Ray start a cluster of its own.
    if not (parts := re.fullmatch(r"\[?([\w.:-]+?)\]?:(\d{1,5})", address)):
        raise MosegError("cluster: must be the head's HOST:PORT, such as 10.0.0.5:6379")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        socket.create_connection((parts[1], int(parts[2])), PATIENCE).close()  # Ray would retry for minutes
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, OverflowError, RuntimeError, RayError) as error:
        raise MosegError(f"cluster {address}: cannot be joined: {str(error).splitlines()[0]}") from None


def _work(work: Callable[[], Any], version: str) -> Any:
    if version != moseg.__version__:
        raise MosegError(f"it has version {moseg.__version__}, not {version}")
    os.environ.update(thread_limits(1))  # each job asks for one core
    if not ray.get_gpu_ids():  # or a network would take a GPU that Ray has given to another task
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    return work()
