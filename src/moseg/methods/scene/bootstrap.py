"""A first estimate of the scene, from frames spread over the coming footage."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from moseg.arrays import Floats, Image, size_of
from moseg.methods.scene import camera
from moseg.methods.scene.background import FIRST_SPREAD, MEMORY, NEW, BackgroundModel
from moseg.methods.scene.camera import IDENTITY, GreyFrame
from moseg.methods.scene.grid import CELL, clear_of, deviation, probability, to_cells
from moseg.methods.scene.regions import stale_cells
from moseg.methods.scene.runtime import Predictor

LIKE = 8.0  # grey levels
PASSES = 4  # at most
SETTLED = 0.002  # the share of the cells that a pass must change for another to follow
ENOUGH = 8
STILL = 5.0
REVEALING = 40.0  # how much more a frame counts where it shows what an object in the median hides


class AlignedPair(NamedTuple):
    """A sampled frame and one from just before it, aligned to the first frame."""

    now: Image
    before: Image
    seen: Floats  # for each cell, whether the camera had it in view


def align(first: Image, pairs: Sequence[tuple[Image, Image]]) -> list[AlignedPair]:
    """Move pairs of frames into the first frame's view, leaving out those that show another."""
    home, greys = GreyFrame.of(first), [GreyFrame.of(now) for _, now in pairs]
    poses = [camera.movement(home, grey) for grey in greys]
    if sum(pose is not None for pose in poses) < ENOUGH:
        poses = _chain(home, greys, poses)
    whole = np.ones(to_cells(first).shape[:2], np.float32)
    samples = []
    for (before, now), grey, pose in zip(pairs, greys, poses, strict=False):
        if pose is IDENTITY:
            samples.append(AlignedPair(now, before, whole))
        elif pose is not None and camera.travel(pose, size_of(first)) < max(first.shape) / 2:
            back, lag = np.linalg.inv(pose), camera.movement(GreyFrame.of(before), grey)
            now = camera.warp(now, back, first)
            before = camera.warp(before, back if lag is None else back @ lag, now)
            samples.append(AlignedPair(now, before, camera.warp(whole, back, whole * 0, CELL)))
    return _in_like_light(first, samples)


def _in_like_light(first: Image, samples: list[AlignedPair]) -> list[AlignedPair]:
    """Leave out frames that differ from the first all over: the estimate is of the scene at the start."""
    distances = [np.median(deviation(sample.now, first)) for sample in samples]
    limit = LIKE + 2 * max(sorted(distances)[:ENOUGH], default=0)
    return [sample for sample, distance in zip(samples, distances, strict=True) if distance <= limit]


def _chain(home: GreyFrame, greys: list[GreyFrame], direct: list[Floats | None]) -> list[Floats | None]:
    """Fill in unknown poses from frame to frame, until a moving camera is lost."""
    pose, poses = IDENTITY, list(direct)
    for index, (last, grey) in enumerate(pairwise([home, *greys])):
        if (known := direct[index]) is not None:
            pose = known
        elif (step := camera.movement(last, grey)) is None and pose is not IDENTITY:
            break
        elif step is not None and step is not IDENTITY:
            pose = step @ pose
        poses[index] = pose
    return poses


def bootstrap(network: Predictor, samples: Sequence[AlignedPair]) -> BackgroundModel:
    """Take the median of the frames, then retake it without the foreground and the ghosts that it reveals."""
    images = [sample.now for sample in samples]
    seen = np.array([sample.seen for sample in samples]) + 1e-8
    motion = np.array([cv2.blur(deviation(now, before), (5, 5)) for now, before, _ in samples])
    calm = 1 / (1 + (motion / STILL) ** 2)  # in a crowd, the scene is what keeps still
    clear, revealing = np.ones_like(seen), np.zeros(seen.shape, bool)
    former = None
    for passes_left in range(PASSES, -1, -1):
        weights = seen * (clear**2 + REVEALING * revealing + 1e-4)
        background = _median(images, weights * calm)
        spread = np.average([deviation(image, background) for image in images], 0, weights)
        spread = np.maximum(cv2.blur(spread.astype(np.float32), (3, 3)), FIRST_SPREAD * (len(images) < 3))
        is_settled = former is not None and np.mean(deviation(background, former) > LIKE) < SETTLED
        if is_settled or not passes_left:
            break
        former = background
        for index, (now, before, _) in enumerate(samples):
            found = network(now, before, background, spread)
            clear[index] = clear_of(found.foreground)
            revealing[index] |= stale_cells(
                now, background, clear[index], probability(found.ghost), motion[index] < STILL
            )
    age = np.mean(clear * seen, 0) * MEMORY + NEW
    return BackgroundModel(background.astype(np.float32), spread, age, np.zeros_like(spread))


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
