"""Each node again, as a worse camera would have filmed it; in some frames, as if it were at rest."""

import math

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from moseg.arrays import Image, size_of
from moseg.data.composites.chance import log_uniform
from moseg.methods.base import State
from moseg.methods.graphimos.features import describe
from moseg.methods.graphimos.history import Views

AT_REST = 0.5  # of the frames


def twins_of(masks: NDArray[np.bool_], views: Views, rng: Generator) -> State:
    """Return the twins' features, and whether they are at rest.

    A few videos hold few static objects, and a network would learn their looks in place of their stillness.
    """
    if at_rest := rng.random() < AT_REST:
        views = Views(views.now, views.now, views.now)
    return {"twins": describe(masks, *_refilmed(views, rng)), "at_rest": np.array(at_rest)}


def _refilmed(views: Views, rng: Generator) -> Views:
    """Return the views with other contrast, and with the noise, blur and tremble that alignment leaves."""
    contrast, noise = log_uniform(rng, 0.35, 1.3), log_uniform(rng, 0.3, 4)
    tremble = log_uniform(rng, 0.03, 1.2)  # pixels
    offset = (1 - contrast) * rng.uniform(30, 200)

    def filmed(image: Image, gain: float) -> Image:
        matrix = np.column_stack([np.eye(2), rng.normal(0, tremble, 2)])
        moved = cv2.warpAffine(image, matrix, size_of(image), borderMode=cv2.BORDER_REPLICATE)
        across, down = 0.1 + rng.exponential(tremble, 2)
        blurred = cv2.GaussianBlur(moved, (0, 0), sigmaX=across, sigmaY=down)
        grain = cv2.blur(rng.standard_normal(image.shape, np.float32), (2, 2))
        return cv2.addWeighted(blurred, gain * contrast, grain, 2 * noise, offset, dtype=cv2.CV_8U)

    light = math.exp(rng.normal() * log_uniform(rng, 0.02, 0.5))
    return Views(filmed(views.now, 1), filmed(views.before, 1), filmed(views.background, light))
