"""Gives boxes ids that last from frame to frame."""

from dataclasses import dataclass

import lap  # type: ignore[import-untyped]
import numpy as np
from numpy.typing import NDArray

from moseg.arrays import Floats

PATIENCE = 1.0  # seconds for which an unseen object is expected back
FASTEST = 5.0  # frame lengths a second that a new object, of unknown speed, may have


@dataclass
class _Track:
    id: int
    time: float
    centre: Floats
    size: float
    velocity: Floats | None = None


class Tracker:
    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._count = 0
        self._time = 0.0

    def assign(self, boxes: Floats, time: float, length: float) -> NDArray[np.int64]:
        """Return an id for each box. `length` is the frame's longer side."""
        # A track is kept for one frame however long that takes, and for more only once it has lasted.
        self._tracks = [
            t
            for t in self._tracks
            if t.time == self._time or (t.velocity is not None and time - t.time <= PATIENCE)
        ]
        self._time = time
        centres, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, np.hypot(*(boxes[:, 2:] - boxes[:, :2]).T)
        owners = [-1] * len(boxes)
        if self._tracks and len(boxes):
            costs = np.array([_costs(track, centres, sizes, time, length) for track in self._tracks])
            owners = lap.lapjv(costs.astype(float), extend_cost=True, cost_limit=1)[2].tolist()
        ids = []
        for owner, centre, size in zip(owners, centres, sizes.tolist(), strict=True):
            if owner < 0:
                self._count += 1
                self._tracks.append(_Track(self._count, time, centre, size))
            else:
                track = self._tracks[owner]
                velocity = (centre - track.centre) / (time - track.time)
                # Over a short step the outline's wobble outweighs the movement.
                share = min(0.15 + 2 * (time - track.time), 0.7)
                track.velocity = (
                    velocity
                    if track.velocity is None
                    else track.velocity + share * (velocity - track.velocity)
                )
                track.time, track.centre, track.size = time, centre, size
            ids.append(self._tracks[owner].id)
        return np.array(ids, np.int64)


def _costs(track: _Track, centres: Floats, sizes: Floats, time: float, length: float) -> Floats:
    """Return how unlike the track each box is; 1 is too unlike."""
    elapsed, size = time - track.time, np.maximum(sizes, track.size)
    if track.velocity is None:
        expected, reach, doubt = track.centre, size + FASTEST * length * min(elapsed, 0.1), 0.25
    else:
        expected, doubt = track.centre + track.velocity * elapsed, 0.1 * min(elapsed, PATIENCE)
        reach = size * (0.8 + elapsed) + 0.5 * np.hypot(*track.velocity) * elapsed
    costs: Floats = (
        np.hypot(*(centres - expected).T) / reach + 0.4 * np.abs(np.log(sizes / track.size)) + doubt
    )
    return costs
