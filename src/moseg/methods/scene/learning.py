"""What the scene learns from a frame: a little of what is clear, and quickly what it had wrong."""

from typing import NamedTuple

import cv2
import numpy as np

from moseg.arrays import Floats, Image
from moseg.methods.scene.memory import Memory
from moseg.methods.scene.regions import STILL_SHARE, Regions, stale_cells

HOLD = 0
HD = 1
STALE_MEMORY = 0.3  # seconds over which the scene forgets what it has wrong
RESTLESS_PACE = (
    0.2  # time runs slowly for an object that stirs, but runs, so that nothing is foreground for ever
)


class Sight(NamedTuple):
    """A frame and what was found in it, in the scene's own view. All but the first are by cell."""

    now: Image
    clear: Floats  # from 0 to 1: how sure it is that no foreground is here or close by
    ghost: Floats  # from 0 to 1: how sure it is that the background holds an object here
    motion: Floats  # distance from the frame before, in grey levels


def learn(
    scene: Memory, sight: Sight, distance: Floats, seconds: float, memory: float, absorb: float
) -> None:
    """Update the scene with a frame that stands for `seconds` of video, and is `distance` away from it."""
    now, clear, ghost, motion = sight
    still = motion < scene.spread * 1.5 + 3
    scene.age += clear * seconds
    step = np.minimum(seconds / np.minimum(scene.age, memory), 1) * clear
    step = step / (1 + HOLD * np.minimum(cv2.dilate(scene.rest, np.ones((HD, HD))), 3))
    # Spread is for what is restless. A drift of light would raise it too, and dull the network for a while.
    restless = cv2.blur(np.minimum(distance, 3 * motion + 1), (3, 3))
    scene.spread += step * (restless - scene.spread)
    stale = stale_cells(now, scene.background, clear, ghost, still) + clear * (ghost > 0.5)
    settled = _settle(scene, clear < 0.5, still, seconds, absorb)
    scene.blend(now, np.minimum(step + stale * seconds / STALE_MEMORY + settled, 1, dtype=np.float32))


def _settle(scene: Memory, covered: Floats, still: Floats, seconds: float, absorb: float) -> Floats:
    """Count how long each object has rested, and return the cells of those that now join the scene."""
    objects = Regions(covered)
    pace = objects.paint(np.where(objects.mean(still) > STILL_SHARE, seconds, seconds * RESTLESS_PACE))
    scene.rest = np.where(covered, scene.rest + pace, scene.rest * 0.1**seconds).astype(np.float32)
    # Whole objects join, or a person who stands would lose their legs first.
    return objects.paint(objects.mean(scene.rest >= absorb) > 0.5)
