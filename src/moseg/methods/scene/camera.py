"""How the camera moved between two images, as a homography in pixels of the working size."""

from functools import cached_property

import cv2
import numpy as np

from moseg.arrays import Floats, Image, Size, size_of
from moseg.methods.scene.grid import half_grey, to_cells

IDENTITY = np.eye(3)
TILE = 16  # in half-size pixels; each tile offers its best corner, so no one object outvotes the view
FAINTEST_CORNER = 2e-5
STILL = 0.25  # half-size pixels
FEWEST_TRACKS = 8
MOST = 0.75  # of the corners
RIM = 3  # pixels; many cameras have a dark rim, which does not move with the view
_HALF = np.array([[0.5, 0, -0.25], [0, 0.5, -0.25], [0, 0, 1]])
_DOUBLE = np.linalg.inv(_HALF)


class GreyFrame:
    """What is compared: an image at half size, grey, and without the broad strokes that light changes."""

    def __init__(self, image: Image):
        self.image = image

    @classmethod
    def of(cls, image: Image) -> "GreyFrame":
        """Make one of a BGR image at the working size."""
        grey = half_grey(image)
        return cls(cv2.addWeighted(grey, 1, cv2.blur(grey, (15, 15)), -0.9, 116))

    @property
    def full_size(self) -> Size:
        """That of the image that it was made of."""
        return 2 * self.image.shape[1], 2 * len(self.image)

    def moved(self, pose: Floats) -> "GreyFrame":
        """Return it as a camera in that pose would see it."""
        if pose is IDENTITY:
            return self
        return GreyFrame(warp(self.image, pose, np.full_like(self.image, cv2.mean(self.image)[0]), 2))

    @cached_property
    def corners(self) -> Floats:
        """The best corner of each tile that has one."""
        strength = cv2.cornerMinEigenVal(self.image, 5)
        strength[:4] = strength[-4:] = strength[:, :4] = strength[:, -4:] = 0
        rows, columns = strength.shape[0] // TILE, strength.shape[1] // TILE
        tiles = strength.reshape(rows, TILE, columns, TILE).swapaxes(1, 2).reshape(rows, columns, -1)
        row, column = np.nonzero(tiles.max(2) > FAINTEST_CORNER)
        y, x = np.divmod(tiles.argmax(2)[row, column], TILE)
        return np.column_stack([column * TILE + x, row * TILE + y]).astype(np.float32)


def agreement(one: GreyFrame, other: GreyFrame) -> float:
    """Return about the share of tiles that match closely, whatever their contrast."""
    a, b = (grey.image.astype(np.float32) - 128 for grey in (one, other))
    mean_a, mean_b, aa, bb, ab = (to_cells(to_cells(layer)) for layer in (a, b, a * a, b * b, a * b))
    correlation = (ab - mean_a * mean_b) / np.sqrt((aa - mean_a**2 + 1) * (bb - mean_b**2 + 1))
    return float(np.mean(np.maximum(correlation, 0) ** 4))


def _track(
    old: GreyFrame, new: GreyFrame, points: Floats, levels: int, pose: Floats = IDENTITY
) -> tuple[Floats, Floats]:
    """Return where the points went, and how far; infinitely far if they were lost."""
    expected = (
        points.copy()
        if pose is IDENTITY
        else cv2.perspectiveTransform(points[None], _HALF @ pose @ _DOUBLE)[0]
    )
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        old.image,
        new.image,
        points,
        expected,
        winSize=(11, 11),
        maxLevel=levels,
        criteria=(3, 10, 0.02),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    return moved, np.where(found[:, 0], np.abs(moved - points).max(1), np.inf)


def plainly_still(old: GreyFrame, new: GreyFrame) -> bool:
    """A quick look at a few corners, which settles it for most frames of a fixed camera."""
    points = old.corners[:: max(len(old.corners) // 20, 1)].copy()
    return len(points) >= FEWEST_TRACKS and bool(np.mean(_track(old, new, points, 0)[1] < STILL) > 0.4)


def movement(
    old: GreyFrame,
    new: GreyFrame,
    clear: Floats | None = None,
    still: float = STILL,
    near: Floats | None = None,
) -> Floats | None:
    """Return the map from one image to another: `IDENTITY` itself if the camera stood still, None if unknown.

    `clear` tells which cells of the old one are free of foreground. `near` is a map that is nearly
    right; with it the search is narrower, and most corners must agree.
    """
    points = old.corners
    if clear is not None:
        x, y = (points // 2).astype(int).T
        points = points[clear[y, x] > 0.5]
    if len(points) < FEWEST_TRACKS:
        return None
    moved, lengths = _track(old, new, points, 3) if near is None else _track(old, new, points, 2, near)
    if np.mean(lengths < still) > 0.3:
        return IDENTITY
    start, end = points[lengths < np.inf], moved[lengths < np.inf]
    if len(start) < FEWEST_TRACKS:
        return None
    rigid, agreeing = cv2.estimateAffinePartial2D(start, end, ransacReprojThreshold=1.2, maxIters=200)
    if rigid is None:
        return None
    start, end = start[agreeing[:, 0] > 0], end[agreeing[:, 0] > 0]
    if len(start) < max(FEWEST_TRACKS, (0.3 if near is None else MOST) * len(points)):
        return None
    # A large object agrees with itself too, but only the view does so from edge to edge.
    if cv2.contourArea(cv2.convexHull(start)) < 0.2 * old.image.size:
        return None
    matrix = np.vstack([rigid, IDENTITY[2]])
    if len(start) > 3 * FEWEST_TRACKS:
        free, _ = cv2.findHomography(start, end)
        matrix = matrix if free is None else free
    full: Floats = _DOUBLE @ matrix @ _HALF
    return full


def then(pose: Floats, step: Floats | None) -> Floats:
    """Return the pose after a step; the same object if the step is none."""
    return pose if step is None or step is IDENTITY else step @ pose


def travel(matrix: Floats, size: Size) -> float:
    """Return how far the image's corners move at most, in pixels."""
    box = np.array([[[0, 0], [size[0], 0], size, [0, size[1]]]], float)
    return float(np.abs(cv2.perspectiveTransform(box, matrix) - box).max())


def warp(
    array: Floats, matrix: Floats, onto: Floats, shrunk: int = 1, flags: int = cv2.INTER_LINEAR
) -> Floats:
    """Move an array `shrunk` times smaller than the working size; `onto` fills what it leaves bare."""
    if matrix is IDENTITY:
        return array
    rim = RIM // shrunk
    shift = (1 / shrunk - 1) / 2 - rim
    inward = np.array([[1 / shrunk, 0, shift], [0, 1 / shrunk, shift], [0, 0, 1]])
    outward = np.array([[shrunk, 0, -shift * shrunk], [0, shrunk, -shift * shrunk], [0, 0, 1]])
    inner, result = np.s_[rim : len(array) - rim, rim : array.shape[1] - rim], onto.astype(array.dtype)
    matrix, size = inward @ matrix @ outward, size_of(array[inner])
    # OpenCV's transparent border would leave a smeared seam, which the network takes for an object.
    moved = cv2.warpPerspective(array[inner], matrix, size, None, flags, cv2.BORDER_REPLICATE)
    covered = cv2.warpPerspective(np.ones(size[::-1], np.uint8), matrix, size, None, cv2.INTER_NEAREST)
    cv2.copyTo(moved, covered, result[inner])
    return result
