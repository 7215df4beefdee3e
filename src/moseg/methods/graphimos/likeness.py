"""Our own features: how far an object and its surroundings are from the earlier frame and the background.

Unlike the paper's, they hardly change with the light, or with the pixel or so by which alignment misses.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from moseg.arrays import Floats, Image

MEASURES = 8  # by correlation and by distance, from each of two images, within the object and around it
STEPS = 8
LIKENESS_WIDTH = MEASURES * STEPS
AROUND = 5  # pixels beyond an object's box that count as its surroundings
NOISE = 9.0  # squared grey levels; where there is less texture, any two images are alike
FARTHEST = 64.0  # grey levels
WEIGHT = 0.35
SLACK = np.ones((3, 3), np.uint8)


def likeness(masks: NDArray[np.bool_], now: Image, before: Image, background: Image) -> Floats:
    """Return a row for each mask. Each measure takes several steps, so that dropout leaves some of it."""
    images, others = cv2.merge([now, before, background]), (before, background)
    gaps = cv2.merge([gap(now, other) for gap in (cv2.absdiff, _beyond) for other in others])
    free: Image = 1 - masks.max(0).view(np.uint8)
    moments = []
    for mask in masks.view(np.uint8):
        x, y, width, height = cv2.boundingRect(mask)
        box = np.s_[max(y - AROUND, 0) : y + height + AROUND, max(x - AROUND, 0) : x + width + AROUND]
        for part in (mask[box], free[box]):
            moments += [*cv2.meanStdDev(images[box], mask=part), *cv2.meanStdDev(gaps[box], mask=part)]
    table = np.concatenate(moments, dtype=np.float32).reshape(2 * len(masks), -1)
    mean, deviation, gap_mean, beyond, gap_deviation, _ = np.split(table, [3, 6, 8, 10, 12], 1)
    # The variance of a difference gives the covariance.
    own, other = deviation[:, :1] ** 2 + NOISE, deviation[:, 1:] ** 2 + NOISE
    variance = gap_mean**2 + gap_deviation**2 - (mean[:, :1] - mean[:, 1:]) ** 2
    correlation = (own + other - variance) / 2 / np.sqrt(own * other)
    measures = np.hstack([np.sqrt(np.maximum(1 - correlation, 0)), np.log1p(beyond) / math.log1p(FARTHEST)])
    steps = (measures[..., None] * STEPS - np.arange(STEPS, dtype=np.float32)).clip(0, 1)
    rows: Floats = steps.reshape(-1, LIKENESS_WIDTH) * WEIGHT
    return rows


def _beyond(now: Image, other: Image) -> Image:
    """Return how far each pixel is outside the range of the other image's pixels around it."""
    return cv2.max(cv2.subtract(now, cv2.dilate(other, SLACK)), cv2.subtract(cv2.erode(other, SLACK), now))
