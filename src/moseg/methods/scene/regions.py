"""Judging connected regions of cells as wholes, where the network's view of them is patchy."""

from functools import cached_property

import cv2
import numpy as np

from moseg.arrays import Floats, Image
from moseg.methods.scene.grid import edges

STILL_SHARE = 0.9  # of a region's cells, for it to be at rest
GHOSTLY = 0.5
SAME_TEXTURE = 0.7  # correlation
SMALLEST_TEXTURE = 12  # cells
_AROUND = np.ones((5, 5), np.uint8)


class Regions:
    """The connected components of some cells."""

    def __init__(self, cells: Floats):
        self.cells = cells
        self._count, labels = cv2.connectedComponents(cells.view(np.uint8))
        self._labels = labels.astype(np.intp)

    def sum(self, values: Floats, within: Floats) -> Floats:
        """Return one figure for each region; the first, 0, is for the rest of the picture."""
        return np.bincount(self._labels[within], values[within], self._count)

    def mean(self, values: Floats, within: Floats | None = None) -> Floats:
        """Return the mean of the values over each region."""
        within = self.cells if within is None else within
        means: Floats = self.sum(values, within) / np.maximum(self.sum(within, within), 1)
        return means

    @cached_property
    def core(self) -> Floats:
        """The cells that are not on an outline."""
        return cv2.erode(self.cells.view(np.uint8), _AROUND).view(bool)

    def lead(self, past: Floats, present: Floats) -> Floats:
        """Return how much stronger each outline is in the background's edges than in the frame's, up to 1.

        The image that holds an object has the edges along its outline.
        """
        outline = self.cells & ~self.core
        lead: Floats = self.sum(past - present, outline) / (self.sum(past + present, outline) + 40)
        return lead

    def paint(self, values: Floats) -> Floats:
        """Give each cell its region's value."""
        painted: Floats = values.take(self._labels)
        return painted


def stale_cells(now: Image, background: Image, clear: Floats, ghost: Floats, still: Floats) -> Floats:
    """Return the regions at rest where the background is what is wrong: ghosts, and relit surfaces."""
    regions = Regions((clear < 0.5) | (ghost > 0.5))
    resting = regions.mean(still) > STILL_SHARE
    if not resting.any():
        return regions.paint(resting)
    past, present = edges(background), edges(now)
    core = regions.core
    ghostly = regions.mean(ghost) + regions.lead(past, present) > GHOSTLY
    # Light leaves the pattern of a surface as it was; an object hides it.
    past, present = (layer - regions.paint(regions.mean(layer, core)) for layer in (past, present))
    power = (regions.mean(past**2, core) + 4) * (regions.mean(present**2, core) + 4)
    relit = regions.mean(past * present, core) > SAME_TEXTURE * np.sqrt(power)
    return regions.paint(resting & (ghostly | (relit & (regions.sum(core, core) >= SMALLEST_TEXTURE))))
