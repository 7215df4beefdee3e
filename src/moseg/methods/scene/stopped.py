"""What the network cannot know from one frame: that an object which keeps still was there before."""

import cv2
import numpy as np

from moseg.arrays import Floats, size_of
from moseg.methods.scene.grid import deviation, edges, is_still
from moseg.methods.scene.regions import STILL_SHARE, Regions
from moseg.methods.scene.runtime import NetworkInputs

CERTAIN = 3.0  # the logit of a cell that surely held an object
FEWEST = 16  # such cells in an object
_AROUND = np.ones((5, 5), np.uint8)


def as_just_arrived(inputs: NetworkInputs, former: Floats) -> NetworkInputs:
    """Return inputs in which each object that has stopped is missing from the earlier frame.

    It would be hard to tell from the ghost of one that has left. `former` is each cell's highest logit at
    the last inference.
    """
    certain = former > CERTAIN
    if np.count_nonzero(certain) < FEWEST:
        return inputs
    still = is_still(deviation(inputs.now, inputs.before), inputs.spread)
    objects = Regions(former > 0)
    stopped = (objects.mean(still) > STILL_SHARE) & (objects.sum(certain, objects.cells) >= FEWEST)
    if stopped.any():  # a ghost that the network once took for an object must not be kept up
        stopped &= objects.lead(edges(inputs.background), edges(inputs.now)) < 0
    if not stopped.any():
        return inputs
    where = cv2.dilate(objects.paint(stopped).view(np.uint8), _AROUND)
    where = cv2.resize(where, size_of(inputs.now), interpolation=cv2.INTER_NEAREST)
    return inputs._replace(before=cv2.copyTo(inputs.background, where, inputs.before.copy()))
