"""Draws a street with traffic, walkers, shadows and a swaying tree, and knows what moves in it.

The tests use it for footage with exact truth.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

WIDTH, HEIGHT = 640, 360
FINE = 4  # bits of sub-pixel position in OpenCV's drawing calls


def noise(rng, grain, size=(WIDTH, HEIGHT)):
    coarse = rng.standard_normal((int(size[1] / grain) + 2, int(size[0] / grain) + 2), np.float32)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


@cache
def backdrop(seed=0, width=WIDTH):
    rng = np.random.default_rng(seed)
    image = np.empty((HEIGHT, width, 3), np.uint8)
    image[:] = np.linspace((225, 190, 150), (250, 245, 240), HEIGHT)[:, None]
    x = -10
    while x < width:
        span, top = int(rng.integers(80, 130)), int(rng.integers(8, 70))
        wall = rng.uniform(0.7, 1.15) * rng.choice([(95, 115, 175), (165, 190, 205), (150, 150, 145)])
        image[top:175, max(x, 0) : x + span] = wall
        cv2.rectangle(image, (x, top, span, 5), (wall * 0.6).tolist(), -1)
        for row in range(top + 14, 125, 30):
            for column in range(x + 10, x + span - 18, 26):
                cv2.rectangle(
                    image,
                    (column, row, 15, 19),
                    (np.array([1.2, 1, 0.8]) * rng.uniform(50, 130)).tolist(),
                    -1,
                )
                cv2.rectangle(image, (column, row, 15, 19), (225, 228, 230), 1)
        cv2.rectangle(
            image, (x + int(rng.integers(8, span - 30)), 139, 19, 36), rng.uniform(30, 110, 3).tolist(), -1
        )
        x += span
    image[175:], image[205:305], image[345:] = (168, 173, 178), (98, 95, 94), (70, 130, 95)
    for x in range(-40, width, 34):
        for top, bottom in ((175, 203), (307, 345)):
            cv2.line(image, (x, top), (x + (x - width // 2) // 22, bottom), (140, 145, 150), 1, cv2.LINE_AA)
    for x in range(10, width, 70):
        cv2.rectangle(image, (x, 252, 36, 3), (220, 225, 225), -1)
    image[202:206], image[304:307] = 205, 205
    size = (width, HEIGHT)
    wear = 1 + 0.035 * noise(rng, 1.5, size) + 0.025 * noise(rng, 7, size) + 0.03 * noise(rng, 45, size)
    return cv2.GaussianBlur(np.clip(image * wear[..., None], 0, 255).astype(np.uint8), (0, 0), 0.6)


@cache
def crown():
    rng = np.random.default_rng(1)
    y, x = np.mgrid[:150, :150].astype(np.float32)
    density = 2.4 - np.hypot(x - 75, y - 75) / 20 + noise(rng, 4, (150, 150)) * 0.6
    colour = np.array([45, 115, 70]) * (1 + 0.28 * noise(rng, 3, (150, 150)))[..., None]
    return np.dstack([colour, np.clip(density * 3, 0, 1)]).astype(np.float32), x, y


def fixed(*points):
    return np.rint(np.array(points) * 2**FINE).astype(np.int32)


@dataclass
class Mover:
    start: float  # x at time 0
    y: float  # where it touches the ground
    speed: float  # pixels a second
    colour: tuple
    scale: float = 1
    stop: float = np.inf  # when it halts

    def at(self, time):
        origin = np.array([self.start + self.speed * min(time, self.stop), self.y])
        return lambda x, y: origin + np.array([x * (np.sign(self.speed) or 1), -y]) * self.scale


class Walker(Mover):
    def strokes(self, time):
        at = self.at(time)
        swing = np.sin(min(time, self.stop) * abs(self.speed) / self.scale / 6.5)
        lean = np.sin(time * 2.1) * 1.6 * (time > self.stop)  # no one stands quite still
        sleeve, skin = tuple(c * 0.75 for c in self.colour), (130, 160, 210)
        for side, trousers in ((-1, (55, 40, 35)), (1, (85, 60, 45))):
            step = swing * side
            yield [at(0, 27), at(step * 6 + 1.5, 15), at(step * 10 - 1, 2)], trousers, 6
        yield [at(lean, 43), at(swing * 5, 34), at(swing * 8 + 2, 27)], sleeve, 4
        yield [at(0, 30), at(lean + 0.5, 42)], self.colour, 11
        yield [at(lean, 43), at(-swing * 5, 34), at(-swing * 8 + 2 + lean * 3, 27)], sleeve, 4
        yield [at(lean, 53), at(lean, 54)], (30, 40, 55), 8
        yield [at(lean + 1.5, 51), at(lean + 1.5, 52)], skin, 6


class Car(Mover):
    def strokes(self, time):
        at = self.at(time)
        outline = [(-55, 8), (-56, 24), (-44, 27), (-32, 41), (10, 41), (27, 27), (52, 22), (56, 8)]
        yield [at(*p) for p in outline], self.colour, 0
        yield [at(-55, 8), at(-55, 14), at(55, 14), at(56, 8)], tuple(c * 0.6 for c in self.colour), 0
        yield [at(-38, 27), at(-29, 38), at(8, 38), at(21, 27)], (75, 60, 45), 0
        yield [at(-9, 12), at(-9, 38)], tuple(c * 0.7 for c in self.colour), 2
        yield [at(49, 20), at(53, 19)], (210, 245, 250), 3
        for x in (-33, 33):
            yield [at(x, 9), at(x, 9)], (25, 25, 25), 18
            yield [at(x, 9), at(x, 9)], (170, 170, 170), 8


CAST = (
    Walker(90, 194, 34, (50, 60, 200)),
    Walker(700, 198, -40, (60, 190, 220)),
    Car(760, 243, -170, (170, 90, 40), 0.95),
    Car(1400, 243, -150, (215, 215, 210), 0.95),
    Car(-260, 293, 160, (45, 45, 185), 1.15),
    Walker(-40, 335, 52, (150, 120, 40), 1.45),
    Walker(560, 340, -46, (130, 60, 120), 1.5),
)


def paint(canvas, points, colour, width):
    if width:
        cv2.polylines(canvas, [fixed(*points)], False, colour, max(round(width), 1), cv2.LINE_AA, FINE)
    else:
        cv2.fillPoly(canvas, [fixed(*points)], colour, cv2.LINE_AA, FINE)


def render(time, cast=CAST, seed=0, width=WIDTH):
    """Return the street at a time in seconds, and its true mask."""
    image = backdrop(seed, width).copy()
    shade, cover = np.zeros((2, HEIGHT, width), np.uint8)
    strokes = [(mover, *stroke) for mover in cast for stroke in mover.strokes(time)]
    for mover, points, _, thickness in strokes:
        fallen = [(x + (mover.y - y) * 0.7, mover.y + (mover.y - y) * 0.2) for x, y in points]
        paint(shade, fallen, 110, thickness * mover.scale * 0.8)
    image = cv2.multiply(image, cv2.merge([255 - cv2.blur(shade, (3, 3))] * 3), scale=1 / 255)
    cv2.line(image, (505, 110), (507, 180), (45, 60, 80), 7, cv2.LINE_AA)
    leaves, x, y = crown()
    sway = (np.sin(time * 2.3 + y / 30) + np.sin(time * 3.7 + x / 17) * 0.5) * (150 - y) / 55
    leaves = cv2.remap(leaves, x + sway, y + sway * 0.3, cv2.INTER_LINEAR)
    tree = image[:150, 430:580]
    tree[:] = np.clip(tree + (leaves[..., :3] - tree) * leaves[..., 3:], 0, 255)
    for mover, points, colour, thickness in strokes:
        paint(image, points, colour, thickness * mover.scale)
        paint(cover, points, 255, thickness * mover.scale)
    return image, cv2.threshold(cover, 127, 255, cv2.THRESH_BINARY)[1]
