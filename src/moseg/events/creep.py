"""Very slow movers. A background model learns them as they go, but in a time-lapse their corners travel."""

import copy
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from moseg.arrays import Floats, Image, size_of
from moseg.events.tracks import Box, Picture, SampleBuffer, Track
from moseg.events.updates import TrackUpdate
from moseg.methods.base import Method

INTERVAL = 3.0  # seconds between the frames of the time-lapse
FEWEST, MOST = 4, 10  # steps over which a corner must keep its course
SPAN = (MOST + 1) * INTERVAL  # seconds by which the start of a track can lie before its confirmation
SCORE = 0.6

# At the working size.
CHANGE = 20  # grey levels
DISTANCE = 4.0  # pixels that a corner must travel; the sun moves a shadow less in that time
STRAYING = 0.15  # of the distance travelled
WINDOW = 9, 9
ALIKE = 0.7  # the correlation of a corner's window with how it looked at first
CORNERS = 3  # that an object must have at first; one then keeps its track going
REACH = 12  # pixels around a corner that count as its object
COVERED = 0.06  # the share of that which must be foreground, since a cloud's corners travel too


class _Frame(NamedTuple):
    time: float
    colour: Image
    grey: Image


class _Creeper(NamedTuple):
    id: int
    buffer: SampleBuffer
    picture: Picture


class CreepDetector:
    """Follows corners back through a time-lapse, and reports the objects whose corners move steadily."""

    def __init__(self, method: Method, ids: Iterator[int], label: str | None):
        self._method, self._ids, self._label = method, ids, label
        self._frames: deque[_Frame] = deque(maxlen=MOST + 1)
        self._creepers: list[_Creeper] = []

    def is_due(self, time: float) -> bool:
        """Tell whether the time-lapse needs its next frame."""
        return not self._frames or time >= self._frames[-1].time + INTERVAL - 1e-3

    def see(self, image: Image, time: float, earliest: float, followed: list[Box]) -> Iterator[TrackUpdate]:
        """Take the method's latest frame. No track starts before `earliest`, or on a `followed` box."""
        small = self._method.shrunk(image)
        if self._method.camera_moves():
            self._frames.clear()
        self._frames.append(_Frame(time, small, cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)))
        scale = np.tile(np.divide(size_of(image), size_of(small)), 2)
        for corners, since, count in self._find():
            box = tuple((corners * scale).round().astype(int).tolist())
            creeper = next((each for each in self._creepers if _meet(_last_box(each), box)), None)
            if creeper is None:
                if count < CORNERS or time <= earliest or any(_meet(box, other) for other in followed):
                    continue
                creeper = _Creeper(next(self._ids), SampleBuffer(), Picture(time, box, image))
                self._creepers.append(creeper)
            start = max([since, earliest, *creeper.buffer.samples["end"][-1:]])
            if start < time:
                creeper.buffer.add(time, start, time, box, np.ones((box[3] - box[1], box[2] - box[0]), bool))
                yield TrackUpdate(self._track(creeper), False)
        for creeper in [each for each in self._creepers if time - each.buffer.samples["end"][-1] > SPAN]:
            self._creepers.remove(creeper)
            yield TrackUpdate(self._track(creeper), True)

    def settled(self, time: float) -> float:
        """Return the time before which none of its open tracks can gain movement."""
        return min([time, *(float(each.buffer.samples["end"][-1]) for each in self._creepers)])

    def end_all(self, end: float) -> Iterator[TrackUpdate]:
        """End every track. Those that were just seen last until `end`."""
        for creeper in self._creepers:
            ends = creeper.buffer.samples["end"]
            if end - ends[-1] <= 2 * INTERVAL:
                ends[-1] = end
            yield TrackUpdate(self._track(creeper), True)
        self._creepers = []
        self._frames.clear()

    def _find(self) -> Iterator[tuple[Floats, float, int]]:
        """Yield each creeping object's box at the working size, since when it has crept, and its corners."""
        fewest = 1 if self._creepers else CORNERS
        corners, steps = _travellers(list(self._frames))
        if len(corners) < fewest:
            return
        oldest, latest = self._frames[-1 - steps.max()], self._frames[-1]
        method = copy.deepcopy(self._method)
        method.start(oldest.colour)
        foreground = method.apply(latest.colour, 0, 0) > 0
        near = np.zeros(foreground.shape, np.uint8)
        for corner in corners:
            cv2.circle(near, corner.tolist(), REACH, [1], -1)
        _, groups, boxes, _ = cv2.connectedComponentsWithStats(near)
        owners = groups[corners[:, 1], corners[:, 0]]
        counts = np.bincount(owners)
        for group in np.flatnonzero(counts >= fewest):
            if foreground[groups == group].mean() > COVERED:
                left, top, width, height, _ = boxes[group]
                since = self._frames[-1 - int(np.median(steps[owners == group]))].time
                yield np.array([left, top, left + width, top + height]), since, int(counts[group])

    def _track(self, creeper: _Creeper) -> Track:
        return Track(creeper.id, creeper.buffer.samples, SCORE, SCORE, creeper.picture, self._label)


def _travellers(frames: list[_Frame]) -> tuple[Floats, Floats]:
    """Return the last frame's corners that came there steadily, and over how many steps each did."""
    nothing = np.zeros((0, 2), int), np.zeros(0, int)
    if len(frames) <= FEWEST:
        return nothing
    changed = cv2.compare(cv2.absdiff(frames[-1].grey, frames[0].grey), np.array(CHANGE), cv2.CMP_GT)
    if cv2.countNonZero(changed) < 4 * CORNERS:
        return nothing
    corners = cv2.goodFeaturesToTrack(frames[-1].grey, 80, 0.01, 3, mask=cv2.dilate(changed, np.ones((5, 5))))
    if corners is None:
        return nothing
    corners = corners.reshape(-1, 2)
    paths, alive, steps = corners[None], np.arange(len(corners)), np.zeros(len(corners), int)
    times = frames[-1].time - np.array([frame.time for frame in frames[::-1]])
    for step in range(1, len(frames)):
        later, earlier = frames[-step].grey, frames[-step - 1].grey
        # A small window stays on the object. The last step's shift lets it follow a quicker one.
        guess = paths[-1] + (paths[-1] - paths[max(step - 2, 0)])
        places, found, error = cv2.calcOpticalFlowPyrLK(
            later,
            earlier,
            paths[-1].copy(),
            guess.copy(),
            winSize=WINDOW,
            maxLevel=2 if step == 1 else 0,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        kept = (found.ravel() == 1) & (error.ravel() < CHANGE)
        paths, alive = np.concatenate([paths, places[None]])[:, kept], alive[kept]
        if not len(alive):
            break
        if step >= FEWEST:
            for index in np.flatnonzero(_is_steady(paths, times[: step + 1])):
                if _has_moved(frames[-1].grey, earlier, paths[0, index], paths[-1, index]):
                    steps[alive[index]] = step
    return corners[steps > 0].astype(int), steps[steps > 0]


def _is_steady(paths: Floats, times: Floats) -> Floats:
    ways = paths[-1] - paths[0]
    distances = np.linalg.norm(ways, axis=1)
    strays = np.linalg.norm(paths - paths[0] - (times / times[-1])[:, None, None] * ways, axis=2).max(0)
    steady: Floats = (distances > DISTANCE) & (strays < STRAYING * distances)
    return steady


def _has_moved(now: Image, then: Image, place: Floats, origin: Floats) -> bool:
    """Optical flow also drifts as the light changes. Correlation does not."""
    patch = cv2.getRectSubPix(now, WINDOW, place.tolist())
    there, here = (
        cv2.matchTemplate(cv2.getRectSubPix(then, WINDOW, at.tolist()), patch, cv2.TM_CCOEFF_NORMED).item()
        for at in (origin, place)
    )
    return bool(there > max(ALIKE, here + 0.2))


def _last_box(creeper: _Creeper) -> Box:
    return tuple(creeper.buffer.samples["box"][-1].tolist())


def _meet(one: Box, other: Box) -> bool:
    return max(one[0], other[0]) < min(one[2], other[2]) + REACH and (
        max(one[1], other[1]) < min(one[3], other[3]) + REACH
    )
