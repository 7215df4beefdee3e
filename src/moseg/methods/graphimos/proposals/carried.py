"""A detector's instances, carried by optical flow from one detection to the next."""

from dataclasses import replace
from functools import reduce

import cv2
import numpy as np
from numpy.typing import NDArray

from moseg.arrays import Floats, Image, Size, size_of
from moseg.methods.base import UNKNOWN, MethodSettings, State
from moseg.methods.graphimos.history import grey_of
from moseg.methods.graphimos.instances import MOST, Instances
from moseg.methods.graphimos.proposals.detr_sam import DetrSam
from moseg.methods.graphimos.proposals.regions import SceneProposer
from moseg.methods.window import EARLY
from moseg.methods.working import shrink, working_size
from moseg.video import Source

BUSY, QUIET = 0.24, 2.0  # seconds between detections, while something moves and while nothing does
# From four pixels inside a carried outline to three outside it, `scene` decides.
INSIDE, OUTSIDE = np.ones((9, 9), np.uint8), np.ones((7, 7), np.uint8)


class CarriedDetections(SceneProposer):
    """The default proposer. `scene` tells it when to detect, and where the edges lie in between."""

    def __init__(self, settings: MethodSettings):
        super().__init__(replace(settings, device=None))  # the GPU is for the detector
        self._detector = DetrSam(settings)
        self._latest: Detection | None = None

    def start(self, image: Image) -> None:
        super().start(image)
        self._detector.start(image)
        self._latest = None

    def bootstrap(self, source: Source, first: Image) -> None:
        super().bootstrap(source, first)
        self._detector.bootstrap(source, first)
        self._latest = None

    def propose(self, image: Image, time: float, rate: float | None) -> Instances:
        size = working_size(size_of(image))
        grey = grey_of(shrink(image, size))
        foreground = shrink(self._scene.apply(image, time, rate), size) > 127
        if latest := self._latest:
            busy = foreground.any() or latest.in_foreground.any() or self._scene.camera_moves()
            if time - latest.time < (BUSY if busy else QUIET) - EARLY:
                return latest.carried(grey, foreground)
        found = self._detector.propose(image, time, rate)
        self._latest, self.from_cache = Detection(found, time, grey, foreground), self._detector.from_cache
        return found

    def skip(self, image: Image, time: float) -> None:
        super().skip(image, time)
        self._latest = None

    def restore(self, state: State, size: Size) -> None:
        if state:  # the default proposer of moseg 0.1.0 kept none
            super().restore(state, size)


class Detection:
    """One frame's instances, and where in that frame each pixel of a later one came from."""

    def __init__(self, found: Instances, time: float, grey: Image, foreground: NDArray[np.bool_]):
        self._found, self.time, self._grey, self._foreground = found, time, grey, foreground.view(np.uint8)
        self.in_foreground = np.array([foreground[mask].mean() > 0.5 for mask in found.masks], bool)
        self._grid: Floats = np.dstack(list(np.indices(grey.shape, np.float32)[::-1]))
        self._origins = self._grid
        self._was_in_view: Image = np.ones_like(grey)

    def carried(self, grey: Image, foreground: NDArray[np.bool_]) -> Instances:
        """Return the instances in the next frame."""
        if not (len(self._found) or foreground.any()):
            return self._found
        flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        flow.setFinestScale(1)
        earlier = self._grid + flow.calc(grey, self._grey, None)  # type: ignore[call-overload]
        self._grey = grey
        self._origins = _fetch(self._origins, earlier, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE)
        self._was_in_view = _fetch(self._was_in_view, earlier, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
        masks: list[Image] = []
        for mask, in_foreground in zip(self._found.masks.view(np.uint8), self.in_foreground, strict=True):
            # An object at the frame's edge is drawn out over all that has come in behind it.
            drawn_out = self._moved(mask)
            masks.append(drawn_out & self._was_in_view)
            if in_foreground:
                masks[-1] = cv2.max(cv2.erode(masks[-1], INSIDE), cv2.dilate(drawn_out, OUTSIDE) * foreground)
        self._add_arrivals(masks, foreground)
        nameless = len(masks) - len(self._found)
        return Instances.of(
            np.array(masks, bool).reshape(-1, *grey.shape),
            self._found.classes.tolist() + [UNKNOWN] * nameless,
            np.append(self._found.scores, np.ones(nameless)),
        )

    def _moved(self, mask: Image) -> Image:
        return _fetch(mask, self._origins, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE)

    def _add_arrivals(self, masks: list[Image], foreground: NDArray[np.bool_]) -> None:
        """Foreground that the detector has yet to see joins a mask that it touches, or else gets its own."""
        known = reduce(cv2.max, masks, cv2.dilate(self._moved(self._foreground), OUTSIDE))
        arrivals = cv2.morphologyEx((foreground > known).view(np.uint8), cv2.MORPH_OPEN, INSIDE)
        count, parts = cv2.connectedComponents(arrivals)
        for part in ((parts == number).view(np.uint8) for number in range(1, min(count, MOST))):
            around = cv2.dilate(part, OUTSIDE)
            movers = (mask for mask, moves in zip(masks, self.in_foreground, strict=False) if moves)
            if (owner := next((mask for mask in movers if (mask & around).any()), None)) is None:
                masks.append(part)
            else:
                owner |= part


def _fetch(image: Image, places: Floats, interpolation: int, border: int) -> Image:
    return cv2.remap(image, places, None, interpolation, borderMode=border)
