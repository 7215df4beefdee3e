"""Training samples made of still photos, so that every real video is unseen."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from moseg.arrays import Floats, Image
from moseg.data.composites import actors, camera, faint, nuisance, scenery
from moseg.data.composites.chance import SIDE, SQUARE, chance, log_uniform
from moseg.data.stills import Stills
from moseg.methods.scene.grid import deviation, to_cells

__all__ = ["SIDE", "Composite", "compose", "compose_clip"]

FAINT_SHARE = 0.22
CALM_SHARE = 0.4  # of the rest; most real footage is calm, and there a slight difference is an object


class Composite(NamedTuple):
    """The network's four inputs, then its two targets."""

    now: Image
    before: Image
    background: Image
    spread: Floats
    foreground: Floats
    ghost: Floats


def compose(stills: Stills, rng: Generator) -> Composite:
    """Stage a short clip, and estimate its background from the history, flaws included."""
    scene = scenery.place(stills, rng)
    actors.park(scene, stills, rng)
    count = 2 + rng.choice([1, 3, 5], p=[0.25, 0.55, 0.2])
    is_faint = chance(rng, FAINT_SHARE)
    stage = _stage_faint if is_faint else _stage
    (now, before, *history), covers = stage(scene, count, stills, rng)
    if chance(rng, 0.55):
        background, ghost = _median(history), _median(covers[2:])
    else:
        background = (np.sum(history, 0, np.uint16) / np.float32(len(history)) + 0.5).astype(np.uint8)
        ghost = np.minimum(np.mean(covers[2:], 0) * 2, 1)
    spread = cv2.blur(np.mean([deviation(frame, background) for frame in history], 0), (3, 3))
    if chance(rng, 0.15):  # a young scene has not yet seen what is restless
        spread[:] = np.median(spread)
    # Real frames are always a little noisier than the few here are beside their own average.
    noise = np.median(deviation(now, before)[::3, ::3]) * rng.uniform(0.5, 1.1)
    floor = log_uniform(rng, 0.02, 0.7 if is_faint else 3)
    spread = np.maximum(spread * rng.uniform(0.7, 1.8), min(noise, 8)) + floor
    foreground = cv2.resize(covers[0], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    if chance(rng, 0.04):  # the first frame has none before it
        before = now
    return Composite(now, before, background, spread, foreground, to_cells(ghost))


def _stage(scene: Image, count: int, stills: Stills, rng: Generator) -> tuple[list[Image], list[Floats]]:
    calm = chance(rng, CALM_SHARE)
    frames = scenery.animate(scene, count, stills, rng, unrest=0.3 if calm else 1)
    nuisance.add_nuisance(frames, stills, rng)
    covers = actors.perform(frames, actors.play_role, stills, rng)
    return camera.film(frames, rng, calm), covers


def _stage_faint(
    scene: Image, count: int, stills: Stills, rng: Generator
) -> tuple[list[Image], list[Floats]]:
    frames = scenery.animate(faint.flatten(scene, rng), count, stills, rng, unrest=0.4)
    frames = scenery.shimmer(frames, rng) if chance(rng, 0.55) else frames
    noise, covers = log_uniform(rng, 0.4, 4), [np.zeros(SQUARE, np.float32) for _ in frames]
    faint.add_faint(frames, covers, noise, stills, rng)
    return camera.film(frames, rng, calm=True, noise=noise), covers


def compose_clip(stills: Stills, count: int, rng: Generator) -> tuple[list[Image], list[Floats]]:
    """Stage frames that are seconds apart; return them, and the foreground of each."""
    scene = scenery.place(stills, rng)
    actors.park(scene, stills, rng)
    frames = scenery.animate(scene, count, stills, rng, unrest=0.6)
    covers = actors.perform(frames, actors.pass_by, stills, rng)
    return camera.film(frames, rng), covers


def _median(layers: list[Floats]) -> Floats:
    """Sort by swaps, which for a few layers is many times faster than `np.median`."""
    layers = list(layers)
    for end in range(len(layers) - 1, len(layers) // 2 - 1, -1):
        for i in range(end):
            layers[i : i + 2] = cv2.min(layers[i], layers[i + 1]), cv2.max(layers[i], layers[i + 1])
    return layers[len(layers) // 2]
