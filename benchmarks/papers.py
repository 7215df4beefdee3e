"""The speed of GraphIMOS's stages. Needs the `graph` extra."""

import itertools
import time

import numpy as np
from measuring import row, small_frames

from moseg.methods.base import MethodSettings
from moseg.methods.graphimos.features import WIDTH
from moseg.methods.graphimos.graph import NEIGHBOURS, connect
from moseg.methods.graphimos.method import GraphImos

CARRIED = 120  # frames for the default proposer
DETECTED = 6  # frames whose proposals are found, and then given again and again


def graphimos(path):
    clip = small_frames(path, 900)[-CARRIED:]
    row(f"\nGraphIMOS at 320x240: {path.parent.name}/{path.name}", "frames/s", "CPU ms", "objects")
    timed("detr-sam-flow", GraphImos(MethodSettings()), clip)
    clip, found = clip[-DETECTED:], []
    method = GraphImos(MethodSettings(proposals="detr-sam"))
    proposer = method._extractor.proposer
    detect = proposer.propose
    proposer.propose = lambda *arguments: found.append(detect(*arguments)) or found[-1]
    timed("detr-sam", method, clip)
    replay = itertools.cycle(found)
    proposer.propose = lambda *_: next(replay)
    timed("all that follows the proposals", method, clip * 100)
    large_graph(method._chunk)


def timed(name, method, frames):
    method.start(frames[0])
    started, spent, objects = time.perf_counter(), time.process_time(), 0
    for index, frame in enumerate(frames):
        method.apply(frame, index / 25, None)
        objects += len(method.instances())
    rate, cost = len(frames) / (time.perf_counter() - started), (time.process_time() - spent) / len(frames)
    row(f"  {name}", f"{rate:.1f}", f"{1000 * cost:.1f}", f"{objects / len(frames):.1f}")


def large_graph(seeds, count=50_000):
    """Random blends of real nodes stand in for a large data set."""
    rng = np.random.default_rng(0)
    features = np.empty((count, WIDTH), np.float32)
    for part in np.array_split(features, 100):
        part[:] = rng.dirichlet(np.full(len(seeds), 0.02), len(part)) @ seeds
    started = time.perf_counter()
    adjacency = connect(features).adjacency
    seconds, starts = time.perf_counter() - started, adjacency.indptr
    shares = []
    for node in range(0, count, count // 20):
        true = np.argsort(np.square(features - features[node]).sum(1))[1 : NEIGHBOURS + 1]
        shares.append(np.isin(true, adjacency.indices[starts[node] : starts[node + 1]]).mean())
    row(f"\nA graph of {count:,} nodes", "seconds", "true nearest")
    row("  built", f"{seconds:.0f}", f"{np.mean(shares):.0%}")
