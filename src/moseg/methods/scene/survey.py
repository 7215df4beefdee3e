"""A first estimate of the scene, from frames spread over the coming footage."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from moseg.arrays import Floats, Image, size_of
from moseg.methods.scene import camera
from moseg.methods.scene.grid import clear_of, deviation, probability, to_cells
from moseg.methods.scene.memory import FIRST_SPREAD, MEMORY, Memory
from moseg.methods.scene.runtime import Network

PASSES = 3
REVEALING = 40.0  # how much more a frame counts where it shows what an object in the median hides


class Glimpse(NamedTuple):
    now: Image
    before: Image
    seen: Floats  # for each cell, whether the camera had it in view


def align(first: Image, pairs: Sequence[tuple[Image, Image]]) -> list[Glimpse]:
    """Move pairs of frames into the first frame's view, for as long as the camera stays near it."""
    home = last = camera.sketch(first)
    whole = np.ones(to_cells(first).shape[:2], np.float32)
    pose, glimpses = camera.IDENTITY, []
    for before, now in pairs:
        sketch = camera.sketch(now)
        direct = camera.movement(home, sketch)
        if direct is not None:
            pose = direct
        elif (step := camera.movement(last, sketch)) is None and pose is not camera.IDENTITY:
            break
        elif step is not None and step is not camera.IDENTITY:
            pose = step @ pose
        last = sketch
        if pose is camera.IDENTITY:
            glimpses.append(Glimpse(now, before, whole))
            continue
        if camera.travel(pose, size_of(first)) > max(first.shape) / 2:
            break
        back = np.linalg.inv(pose)
        lag = camera.movement(camera.sketch(before), sketch)
        now = camera.warp(now, back, first)
        before = now if lag is None else camera.warp(before, back @ lag, now)
        glimpses.append(Glimpse(now, before, camera.warp(whole, back, whole * 0, 4)))
    return glimpses


def survey(network: Network, glimpses: Sequence[Glimpse]) -> Memory:
    """Take the median of the frames, then retake it without the foreground that it reveals."""
    weights = [glimpse.seen + 1e-6 for glimpse in glimpses]
    ghosts = [np.zeros_like(weight) for weight in weights]
    for passes_left in range(PASSES, -1, -1):
        background = _median([glimpse.now for glimpse in glimpses], weights)
        deviations = [deviation(glimpse.now, background) for glimpse in glimpses]
        spread = cv2.blur(np.average(deviations, 0, weights).astype(np.float32), (3, 3))
        if len(glimpses) < 3:
            spread = np.maximum(spread, FIRST_SPREAD)
        if passes_left:
            found = [network(now, before, background, spread) for now, before, _ in glimpses]
            clear = [clear_of(f.foreground) ** 4 for f in found]
            ghosts = [
                np.maximum(g, cv2.dilate(probability(f.ghost - 1), np.ones((3, 3))) ** 2)
                for f, g in zip(found, ghosts)
            ]
            weights = [
                (c * (1 + REVEALING * g) + 1e-4) * glimpse.seen + 1e-8
                for c, g, glimpse in zip(clear, ghosts, glimpses, strict=True)
            ]
    age = np.mean(np.minimum(weights, 1), 0) * MEMORY + 0.1
    return Memory(background.astype(np.float32), spread, age, np.zeros_like(spread))


def _median(images: list[Image], weights: list[Floats]) -> Image:
    """Return each channel's weighted median, found bit by bit: a sort would take many times the memory."""
    total = np.sum(weights, 0)
    # Shares are in 255ths, rounded as a running sum so that they add up exactly.
    shares = np.diff(np.rint(np.cumsum(weights, 0) / total * 255), axis=0, prepend=0).astype(np.uint8)
    size = size_of(images[0])
    spread_out = [
        cv2.resize(cv2.merge([share] * 3), size, interpolation=cv2.INTER_NEAREST) for share in shares
    ]
    median = np.zeros_like(images[0])
    for bit in (128, 64, 32, 16, 8, 4, 2, 1):
        trial, below = median + np.uint8(bit), np.zeros_like(median)
        for image, share in zip(images, spread_out, strict=True):
            below += share * (image < trial)
        median += np.uint8(bit) * (below < 128)
    return median
