"""From the network's logits to a mask at the frame's size."""

import cv2
import numpy as np

from moseg.arrays import Floats, Mask, Size, size_of
from moseg.methods.scene.grid import probability

STEPS = 8  # of a byte for one logit; 128 stands for 0
SURE = 3.0  # the logit that an object should reach somewhere
SURE_PER_SPREAD = 0.25  # and more where the scene is restless
_NEAR = np.ones((15, 15), np.uint8)


def to_mask(logits: Floats, spread: Floats, size: Size) -> Mask:
    """Threshold more strictly where nothing nearby is sure, which drops flickers and keeps objects whole."""
    levels = cv2.addWeighted(logits, STEPS, logits, 0, 128, dtype=cv2.CV_8U)
    peaks = (cv2.dilate(levels, _NEAR)[::2, ::2] - np.float32(128)) / STEPS
    shift = np.clip(peaks - SURE - SURE_PER_SPREAD * spread, -6, 2) * (STEPS / 2)
    levels = cv2.add(levels, cv2.resize(shift, size_of(levels)), dtype=cv2.CV_8U)
    # Enlarging before the threshold keeps edges smooth at any size.
    mask = cv2.resize(levels, size)
    return cv2.threshold(mask, 128, 255, cv2.THRESH_BINARY, mask)[1]


def confidence(logits: Floats, boxes: Floats, size: Size) -> Floats:
    """Return the mean probability of the foreground in each box, which is in pixels of `size`."""
    scaled = boxes * np.tile(np.divide(size_of(logits), size), 2)
    corners = np.hstack([np.floor(scaled[:, :2]), np.ceil(scaled[:, 2:])]).astype(int)
    crops = (logits[top:bottom, left:right] for left, top, right, bottom in corners)
    return np.array([probability(crop[crop >= min(crop.max(), 0)]).mean() for crop in crops], np.float32)
