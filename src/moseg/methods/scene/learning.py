"""What the scene learns from a frame: a little of what is clear, and at once what it had wrong."""

from typing import NamedTuple

import cv2
import numpy as np

from moseg.arrays import Floats, Image
from moseg.methods.scene.grid import deviation
from moseg.methods.scene.memory import Memory

GHOST_MEMORY = 0.3  # seconds over which the scene forgets an object that has left
LEAK = 0.0
YOUTH = 0.0
CLEAK = 0.0
FAST = 0.0
RELIGHT = True
STIRRING = 0.1  # an object with this share of its cells in motion is not at rest
RESTLESS_PACE = 0.2  # even so its time runs, more slowly, so that nothing stays foreground for ever


class Sight(NamedTuple):
    """A frame and what was found in it, in the scene's own view. All but the first are by cell."""

    now: Image
    clear: Floats  # from 0 to 1: how sure it is that no foreground is here or close by
    ghost: Floats  # from 0 to 1: how sure it is that the background holds an object here
    motion: Floats  # distance from the frame before, in grey levels


def learn(scene: Memory, sight: Sight, seconds: float, memory: float, absorb: float) -> None:
    """Update the scene with a frame that stands for `seconds` of video."""
    now, clear, ghost, motion = sight
    if RELIGHT:
        scene.relight(now, clear)
    distance = cv2.blur(deviation(now, scene.background), (3, 3))
    young = np.exp(-scene.age / max(YOUTH, 1e-3))
    scene.age += clear * seconds
    step = np.minimum(seconds / np.minimum(scene.age, memory), 1)
    leak = np.maximum(young, LEAK)
    scene.spread += step * (
        clear * (distance - scene.spread)
        + leak * (1 - clear) * (np.minimum(distance, 2 * motion + scene.spread) - scene.spread)
    )
    still = motion < scene.spread * 1.5 + 3
    stale = (distance > scene.spread * 2 + 2) & still
    share = clear * (
        step + ((ghost > 0.5) + FAST * stale) * np.float32(seconds / GHOST_MEMORY)
    ) + CLEAK * young * step * (1 - clear)
    settled = _settle(scene, clear < 0.5, still, seconds, absorb)
    scene.blend(now, np.minimum(share + settled, 1).astype(np.float32))


def _settle(scene: Memory, covered: Floats, still: Floats, seconds: float, absorb: float) -> Floats:
    """Count how long each object has rested, and return the cells of those that now join the scene."""
    count, labels = cv2.connectedComponents(covered.view(np.uint8))
    objects = labels[covered]
    areas = np.maximum(np.bincount(objects, minlength=count), 1)
    stirring = np.bincount(objects, ~still[covered], count) > STIRRING * areas
    rest = scene.rest[covered] + np.where(stirring, RESTLESS_PACE, 1)[objects] * seconds
    # Whole objects join, or a person who stands would lose their legs first.
    ripe = np.bincount(objects, rest >= absorb, count) > areas / 2
    scene.rest *= np.float32(0.1**seconds)
    scene.rest[covered] = rest
    settled: Floats = ripe[labels]
    return settled
