"""Chooses the frames that the method sees. A track's start needs close watching; its middle does not."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from moseg.arrays import Image, Mask
from moseg.events.confirmation import NEW, Candidate
from moseg.methods.working import halve
from moseg.video.source import LazyFrame

# Seconds between inferences.
CLOSEST = 0.035  # as an object appears, since it may be gone in a few frames
CLOSE = 0.075  # with a new or a fast one, or a camera that moves; also between change checks
CROWDED = 0.19  # with a new one, while another is being followed; just under a whole number of frames
FOLLOWING = 0.35
IDLE = 1.5  # while nothing changes
THRIFTY = 0.6  # once the allowance is spent

# Rain, insects and leaves keep raising things that come to nothing. Looking into them draws on an allowance.
ALLOWANCE, REFILL = 20.0, 0.4  # inferences, and how many more each second brings

ARRIVING = 0.1  # seconds for which an object is watched most closely
STRIDE = 0.5  # of its own size, that a followed object may move between inferences
WARM_UP = 1.0  # seconds at the start in which the method is shown every checked frame

THUMBNAIL = 330  # pixels along the longer side, at most
CHANGE, CHANGE_PER_UNREST = 5, 5  # grey levels
UNREST_RATE = 0.04  # for each check
PLAIN = 0.002  # the share of the picture that must change for an extra inference while others are followed
LARGE = 0.004  # and once the allowance is spent


class ChangeDetector:
    """Finds what has changed in a thumbnail of the brightness, which costs far less than inference."""

    def __init__(self, luma: Image):
        self._latest = self._reference = _thumbnail(luma)
        self._unrest = np.zeros(self._latest.shape, np.float32)  # how much each pixel usually changes

    def changes(self, luma: Image) -> Mask:
        """Return where a frame differs from the reference, so that slow changes add up."""
        thumbnail = _thumbnail(luma)
        limit = cv2.convertScaleAbs(self._unrest, alpha=CHANGE_PER_UNREST, beta=CHANGE)
        # What passes through must not count as unrest, or it would hide whatever follows it.
        cv2.accumulateWeighted(
            cv2.min(cv2.absdiff(thumbnail, self._latest), limit), self._unrest, UNREST_RATE
        )
        self._latest = thumbnail
        return cv2.compare(cv2.absdiff(thumbnail, self._reference), limit, cv2.CMP_GT)

    def accept(self) -> None:
        """Make the latest frame the reference."""
        self._reference = self._latest


class FrameScheduler:
    """Decides which frames get a cheap change check, and which of those get inference."""

    def __init__(self, first: LazyFrame, every_frame: bool):
        self.checked = self._began = first.time
        """When a frame was last checked; or, while objects are followed, shown to the method."""
        self._every_frame = every_frame
        self._detector = ChangeDetector(first.luma())
        self._due = self._check_due = -math.inf
        self._allowance, self._planned = ALLOWANCE, first.time
        self._followed: list[tuple[float, ...]] = []  # boxes around where those may get to

    def wants(self, frame: LazyFrame) -> bool:
        """Tell whether the method should see a frame."""
        time = frame.time
        is_due = self._every_frame or time >= self._due
        if not is_due and time < self._check_due:
            return False
        self._check_due = time + CLOSE
        luma = frame.luma()
        changes = self._detector.changes(luma)
        scale = len(changes) / len(luma)
        for box in self._followed:
            left, top, right, bottom = (max(round(side * scale), 0) for side in box)
            changes[top:bottom, left:right] = 0
        share = cv2.countNonZero(changes) / changes.size
        is_allowed = self._allowance > 0 or time - self._planned >= THRIFTY
        changed = share > LARGE or (is_allowed and share > (PLAIN if self._followed else 0))
        if is_due or changed or time - self._began < WARM_UP:
            self._detector.accept()
            return True
        if not self._followed:
            self.checked = time
        return False

    def plan(self, time: float, in_view: Sequence[Candidate], camera_moves: bool) -> None:
        """Set the next inference by what the last one saw."""
        stirring = [each for each in in_view if each.stirs or each.born == time]
        followed = [each for each in stirring if each.promise.is_enough]
        elapsed, self._planned = time - self._planned, time
        is_extra = elapsed < THRIFTY and not (followed or camera_moves or time - self._began < WARM_UP)
        self._allowance = min(max(self._allowance + REFILL * elapsed - is_extra, -1), ALLOWANCE)
        intervals = [CLOSE if camera_moves else IDLE]
        for each in stirring:
            age = time - each.born
            if each.promise.is_enough:
                speed = each.course.speed()
                interval = STRIDE / (math.inf if speed is None else speed + 1e-3)
                intervals.append(min(max(interval, CROWDED if followed[1:] else CLOSE), FOLLOWING))
            elif self._allowance <= 0 and not each.promise.is_growing(time):
                intervals.append(THRIFTY)
            elif age < NEW:
                intervals.append(CROWDED if followed else CLOSEST if age < ARRIVING else CLOSE)
            else:
                intervals.append(FOLLOWING)
        self.checked, self._due = time, time + min(intervals)
        self._followed = [_surroundings(each) for each in stirring] if followed else []


def _surroundings(candidate: Candidate) -> tuple[float, ...]:
    """Return a box that holds an object, its shadow, and its way until the next inference."""
    left, top, right, bottom = candidate.buffer.samples["box"][-1].tolist()
    margin = 0.8 * max(right - left, bottom - top)
    return left - margin, top - margin, right + margin, bottom + margin


def _thumbnail(luma: Image) -> Image:
    image = luma
    if max(luma.shape) > 4 * THUMBNAIL and min(luma.shape) >= 4:  # a quarter of so many pixels tells as much
        image = cv2.resize(luma, None, fx=0.25, fy=0.25)
    while min(image.shape) > 1 and max(image.shape) > (THUMBNAIL * 0.6 if image is luma else THUMBNAIL):
        image = halve(image)
    return image.copy() if image is luma else image
