"""A node's features: its flow, and the texture and intensity of four grey images; then `likeness`."""

import math
from itertools import cycle

import cv2
import numpy as np
from numpy.typing import NDArray

from moseg.arrays import Floats, Image
from moseg.methods.graphimos.likeness import LIKENESS_WIDTH, likeness

FLOW_BINS, FASTEST = 49, 30.0  # pixels
TEXTURE_BINS, INTENSITY_BINS = 59, 127
STATISTICS = 11
PAPER_WIDTH = STATISTICS + 2 * FLOW_BINS + 4 * (TEXTURE_BINS + INTENSITY_BINS)
WIDTH = PAPER_WIDTH + LIKENESS_WIDTH

# Looks and heading tell an object's video more than whether it moves, so they count for less.
WEIGHTS = np.repeat(
    np.array([1, 0.25, 1, 0.25, 1], np.float32),
    [5, 6 + FLOW_BINS, FLOW_BINS, 3 * (TEXTURE_BINS + INTENSITY_BINS), TEXTURE_BINS + INTENSITY_BINS],
)

PATCH = (7, 7)  # in which Lucas and Kanade take the flow to be constant
DAMPING = 4.0  # squared grey levels a pixel; where there is less texture, noise is not taken for flow
MARGIN = 5  # what the filters need around a box
NEIGHBOURS = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))  # clockwise


def _uniform_bins() -> NDArray[np.uint8]:
    """Each of the 58 patterns with at most two changes round the circle has a bin; the rest share one."""
    codes = np.arange(256, dtype=np.uint8)
    uniform = np.array([changes.bit_count() <= 2 for changes in (codes ^ (codes >> 1 | codes << 7)).tolist()])
    return np.where(uniform, np.cumsum(uniform) - 1, TEXTURE_BINS - 1).astype(np.uint8)


UNIFORM = _uniform_bins()


def describe(masks: NDArray[np.bool_], now: Image, before: Image, background: Image) -> Floats:
    """Return a row of `WIDTH` features for each mask. The images are grey, and of the masks' size."""
    if not len(masks):
        return np.zeros((0, WIDTH), np.float32)
    x, y, width, height = cv2.boundingRect(masks.max(0).view(np.uint8))
    part = np.s_[max(y - MARGIN, 0) : y + height + MARGIN, max(x - MARGIN, 0) : x + width + MARGIN]
    images = [now[part], before[part], background[part], cv2.absdiff(now[part], background[part])]
    speed, direction = cv2.cartToPolar(*flow(images[0], images[1]))
    speed = np.minimum(speed, np.float32(FASTEST - 1e-3))
    textures = [patterns(image) for image in images]
    logs, turns = cv2.log(speed + 1), direction * np.float32(1 / math.tau)
    statistics, counts = [], []
    for whole in masks:
        x, y, width, height = cv2.boundingRect(whole[part].view(np.uint8))
        box = np.s_[y : y + height, x : x + width]
        mask = whole[part][box].view(np.uint8)
        # The least speed is nearly always 0.
        statistics.append(_statistics(logs[box], mask)[1:] + _statistics(turns[box], mask))
        row = [
            _counts(direction[box], mask, FLOW_BINS, math.tau + 1e-3),
            _counts(speed[box], mask, FLOW_BINS, FASTEST),
        ]
        for image, texture in zip(images, textures, strict=True):
            row.append(_counts(texture[box], None, TEXTURE_BINS, TEXTURE_BINS))
            row.append(_counts(image[box], mask, INTENSITY_BINS, 256))
        counts.append(row)
    columns = [np.array(statistics, np.float32)]
    for scale, histograms in zip(cycle((_roots, _tails)), zip(*counts, strict=True)):
        table = np.array(histograms)
        columns.append(scale(table / table.sum(1, keepdims=True)))
    return np.hstack([np.hstack(columns) * WEIGHTS, likeness(masks[:, *part], *images[:3])])


def flow(now: Image, before: Image) -> tuple[Floats, Floats]:
    """Return Lucas and Kanade's flow at every pixel, across and down."""
    first, second = (cv2.GaussianBlur(image.astype(np.float32), (3, 3), 0) for image in (before, now))
    middle, change = first + second, second - first
    dx, dy = (cv2.Sobel(middle, cv2.CV_32F, *order, ksize=1, scale=0.25) for order in ((1, 0), (0, 1)))
    xx, xy, yy, xt, yt = (
        cv2.blur(a * b, PATCH) for a, b in ((dx, dx), (dx, dy), (dy, dy), (dx, change), (dy, change))
    )
    xx, yy = xx + DAMPING, yy + DAMPING
    determinant = xx * yy - xy * xy
    return (xy * yt - yy * xt) / determinant, (xy * xt - xx * yt) / determinant


def patterns(image: Image) -> Image:
    """Return the bin of each pixel's local binary pattern."""
    padded, codes = cv2.copyMakeBorder(image, 1, 1, 1, 1, cv2.BORDER_REPLICATE), np.zeros_like(image)
    for y, x in reversed(NEIGHBOURS):
        brighter = cv2.compare(padded[y : y + len(image), x : x + image.shape[1]], image, cv2.CMP_GE)
        codes = codes + codes - brighter  # shifts in a bit, since 255 is -1
    return cv2.LUT(codes, UNIFORM)


def _statistics(values: Floats, mask: Image) -> list[float]:
    least, most, *_ = cv2.minMaxLoc(values, mask)
    mean, deviation = (float(each[0, 0]) for each in cv2.meanStdDev(values, mask=mask))
    return [least, most, most - least, mean, deviation, cv2.mean(np.abs(values - mean), mask)[0]]


def _counts(values: Image, mask: Image | None, bins: int, top: float) -> Floats:
    return cv2.calcHist([values], [0], mask, [bins], [0, top]).ravel()


def _roots(shares: Floats) -> Floats:
    """For bins that have no order. The result has length 1."""
    roots: Floats = np.sqrt(shares)
    return roots


def _tails(shares: Floats) -> Floats:
    """For ordered bins: the share above each, so that near values give near features. About as long."""
    tails: Floats = (1 - shares.cumsum(1)) * 2 / shares.shape[1] ** 0.5
    return tails
