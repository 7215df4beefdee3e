"""Notices when the view is no longer the scene: after a cut, a knock or a switch of lights.

A large object differs as widely. But it comes in gradually, moves, and leaves some detail exactly as it was.
"""

import numpy as np

from moseg.arrays import Floats, Image
from moseg.methods.scene.grid import deviation, edges
from moseg.methods.scene.memory import Memory

WIDE = 0.25  # share of the picture
LOST, FOUND = 0.3, 0.6  # shares of the scene's detail that are in view
# In seconds.
SUDDEN_PATIENCE = 0.25
GRADUAL_PATIENCE = 3.0
RECALL = 120.0  # for which the last scene is kept, since lights come back on and cameras return


class Watch:
    def __init__(self) -> None:
        self.elsewhere = 0.0  # seconds for which the view has been a steady one of something else
        self._lost = 0.0  # seconds for which the scene has been out of sight
        self._fit = 1.0
        self._patience = SUDDEN_PATIENCE
        self._former: Memory | None = None
        self._former_age = 0.0

    @property
    def adrift(self) -> bool:
        """Whether the scene is out of sight, and not just behind something that passes."""
        return self._lost > self._patience - SUDDEN_PATIENCE

    def check(self, scene: Memory, now: Image, distance: Floats, motion: Floats, seconds: float) -> Memory:
        """Return the scene to go on with: this one, the one before it, or a new one."""
        changed = scene.changed(distance)
        last, self._fit = self._fit, _fit(scene, changed) if changed.mean() > WIDE else 1.0
        if self._fit < LOST <= last:
            self._patience = SUDDEN_PATIENCE if last > FOUND else GRADUAL_PATIENCE
        steady = self._fit < LOST and np.mean(motion < distance / 6 + 2, where=changed) > 0.6
        self.elsewhere = self.elsewhere + seconds if steady else 0
        self._lost = self._lost + seconds if self._fit < LOST else 0
        self._former_age += seconds
        former = self._former if self._former_age < RECALL else None
        if former and self._fit < FOUND < _fit(former, former.changed(deviation(now, former.background))):
            return self._leave(scene, former)
        return self._leave(scene, Memory.of(now)) if self.elsewhere > self._patience else scene

    def _leave(self, scene: Memory, new: Memory) -> Memory:
        self._former, self._fit = scene, 1
        self._former_age = self.elsewhere = self._lost = 0
        return new


def _fit(scene: Memory, changed: Floats) -> float:
    return float(np.average(~changed, weights=np.clip(edges(scene.background), 1, 20) ** 2))
