"""One of GraphIMOS's detectors in place of the labeller's own, as for a GPU."""

import cv2
import numpy as np

from moseg.arrays import Image
from moseg.errors import MosegError
from moseg.methods.base import MethodSettings
from moseg.methods.detr import Detections
from moseg.methods.graphimos import proposals
from moseg.methods.graphimos.classes import CLASSES


class ProposedBoxes:
    """Gives the boxes around a proposer's objects, as `Detr` gives its own."""

    def __init__(self, name: str, device: str | None):
        if name == "scene":
            raise MosegError("proposals: scene knows no classes, so it cannot label events")
        if name == proposals.DEFAULT:  # crops do not follow one another, so nothing can be carried
            name = proposals.EVERY_FRAME
        self.names = list(CLASSES)
        self._proposer = proposals.create(MethodSettings(proposals=name, device=device))

    def __call__(self, image: Image) -> Detections:
        found = self._proposer.propose(image, 0, None)
        rectangles = [cv2.boundingRect(mask.view(np.uint8)) for mask in found.masks]
        boxes = np.array([(x, y, x + w, y + h) for x, y, w, h in rectangles], np.float32).reshape(-1, 4)
        height, width = found.masks.shape[1:]
        chances = np.equal.outer(found.classes, self.names) * found.scores[:, None]
        return Detections(boxes / (width, height, width, height), chances)
