"""Whether a track is a real moving thing, and not a flicker, an insect or a change of light."""

import math

from moseg.arrays import Floats

# In seconds.
PROOF = 0.2  # for which a track must last
LONGEST_DOUBT = 2.0  # an event starts when its track did, but no longer than this before it was proven
AFTER_FLASH = 1.0  # that a track must wait if much of the picture changed as it began

SURE = 0.85  # the confidence that a track must reach
MOVED = 0.15  # of its size, by which its centre must have moved
FEWEST_PIXELS = 3
STRAIGHT = 0.6  # how far it got, over how far it went; insects dart about


class Evidence:
    def __init__(self, start: float, box: Floats):
        self.born = self.start = self.seen = start
        self.proven = False
        self._first = self._box = box
        self._path, self._confidence, self._sightings = 0.0, 0.0, 0

    def add(self, box: Floats, confidence: float, time: float) -> None:
        self._path += math.dist(_centre(box), _centre(self._box))
        self._box, self.seen, self._sightings = box, time, self._sightings + 1
        self._confidence = max(self._confidence, confidence)
        # A speck that lay there must not lend its age to whatever then passes over it.
        if not self.proven and math.dist(_centre(box), _centre(self._first)) < FEWEST_PIXELS:
            self.start = max(self.start, time - PROOF)

    def weigh(self, proof: float, step: float, flashed: float) -> bool:
        """`step` is the time between frames, and `flashed` when much of the picture last changed."""
        if self.proven:
            return True
        age, size = self.seen - self.born, math.dist(self._box[:2], self._box[2:])
        lasted = age + step >= proof - 1e-6 and self._sightings >= min(3, proof / step - 1e-6)
        reach = math.dist(_centre(self._first), _centre(self._box))
        # At a few frames a second, one sighting may be all there is.
        moved = self._sightings == 1 or reach >= max(MOVED * size, FEWEST_PIXELS)
        direct = self._path < size / 2 or reach >= STRAIGHT * self._path or age > LONGEST_DOUBT
        settled = max(self.seen - flashed, age) >= AFTER_FLASH or self.born < flashed - 2 * step
        self.proven = bool(lasted and moved and direct and settled and self._confidence >= SURE)
        return self.proven


def _centre(box: Floats) -> Floats:
    centre: Floats = (box[:2] + box[2:]) / 2
    return centre
