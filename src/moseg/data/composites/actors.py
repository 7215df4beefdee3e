"""The objects of a composite: where they are in each frame, and the shadows they cast."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from moseg.arrays import Floats, Image, size_of
from moseg.data.composites.chance import SIDE, SQUARE, chance, field, grid, log_uniform, patches
from moseg.data.composites.scenery import blend
from moseg.data.composites.sprites import make_sprite
from moseg.data.stills import Stills

ROLES = {"moving": 0.33, "stopped": 0.17, "lingering": 0.22, "ghost": 0.28}
SQUAT = 0.8  # width over height, from which an object has deep shade beneath it, as a car has


@dataclass
class Mover:
    """A cut-out, and its path through a composite's frames."""

    sprite: Image  # BGRA
    places: list[Floats | None]  # its centre in each frame; None where it is absent
    bends: list[float]  # how far, in pixels, its shape in each frame departs from the sprite


# From a sprite, the number of frames, whether the history is to be clean, and the pace.
Script = Callable[[Image, int, bool, float, Generator], Mover]


@dataclass
class Shade:
    """One light source, shared by all the actors."""

    shear: float
    length: float  # negative: the shadow falls toward the camera
    drop: Floats | None  # seen from above, a shadow is the outline moved by this share of its size
    softness: float
    swept: bool  # it fills the ground between the object and that outline
    darkening: Floats  # for each channel; negative for the pool of a headlight


def park(scene: Image, stills: Stills, rng: Generator) -> None:
    """Add objects that never move, so that a pasted edge alone tells the network nothing."""
    for _ in range(rng.choice(4, p=[0.5, 0.25, 0.15, 0.1])):
        _paste(scene, make_sprite(scene, log_uniform(rng, 12, 170), stills, rng), rng.uniform(0, SIDE, 2))


def perform(frames: list[Image], script: Script, stills: Stills, rng: Generator) -> list[Floats]:
    """Draw actors into the frames, and return how much of each pixel they cover in each."""
    typical = log_uniform(rng, 20, 190) if chance(rng, 0.8) else log_uniform(rng, 5, 24)
    count = rng.choice(6, p=[0.07, 0.31, 0.26, 0.17, 0.11, 0.08])
    clean_history = chance(rng, 0.45)
    if chance(rng, 0.05):  # so close that it hides most of the scene
        typical, count, clean_history = rng.uniform(200, 330), 1, True
    elif typical < 50 and chance(rng, 0.25):
        count += int(rng.integers(3, 8))
    pace = log_uniform(rng, 2, 6) if chance(rng, 0.15) else 1  # few frames a second
    actors = []
    for _ in range(count):
        length = float(np.clip(typical * np.exp(rng.normal(0, 0.35)), 4, SIDE * 2))
        actors.append(
            script(make_sprite(frames[0], length, stills, rng), len(frames), clean_history, pace, rng)
        )
    if chance(rng, 0.8):
        shade, beneath = _choose_shade(rng), _shade_beneath(rng) if chance(rng, 0.5) else None
        for actor in actors:
            _cast_shadow(frames, actor, shade)
            if beneath and actor.sprite.shape[1] > SQUAT * len(actor.sprite):
                _cast_shadow(frames, actor, beneath)
    if chance(rng, 0.14):
        for actor in actors:
            _reflect(frames, actor, rng)
    in_view = 1 - patches(rng, log_uniform(rng, 15, 100), 0.15, 0.03) if chance(rng, 0.12) else None
    covers = [np.zeros(SQUARE, np.float32) for _ in frames]
    for actor in actors:
        for frame, cover, centre, bend in zip(frames, covers, actor.places, actor.bends, strict=True):
            if centre is not None:
                _paste(frame, _bent(actor.sprite, bend, rng), centre, cover, in_view)
    return covers


def pass_by(sprite: Image, count: int, clean_history: bool, pace: float, rng: Generator) -> Mover:
    """A script for frames that are seconds apart, any of which may be taken as the current one."""
    length = max(size_of(sprite))
    if chance(rng, 0.12):  # vans and boxes are plainer than any cut-out, and would be taken for light
        sprite[..., :3] = sprite[..., :3] * rng.uniform(0, 0.2) + rng.uniform(
            0, 204, 3 if chance(rng, 0.7) else 1
        )
        if chance(rng, 0.6):
            cv2.rectangle(alpha := sprite[..., 3].copy(), cv2.boundingRect(alpha), [255], -1)
            sprite[..., 3] = alpha
    heading = rng.normal(0, 1, 2) * (1, 0.6)
    step = heading / np.linalg.norm(heading) * max(length * log_uniform(rng, 0.04, 1.2), 2) * pace
    steps = np.cumsum(rng.uniform(0.4, 1.6, count))
    if chance(rng, 0.12):  # it stops, or sets off
        steps[1] = steps[0]
    here, seen = rng.uniform(0.05, 0.95, 2) * SIDE, rng.integers(count)
    places: list[Floats | None] = [here + step * (at - steps[seen]) for at in steps]
    if chance(rng, 0.5 if clean_history else 0.15):  # too quick to be seen twice
        places = [here if index == seen else None for index in range(count)]
    return Mover(sprite, places, [length * rng.uniform(0.004, 0.04) * chance(rng, 0.75)] * count)


def play_role(sprite: Image, count: int, clean_history: bool, pace: float, rng: Generator) -> Mover:
    """A script for now, shortly before, and the history."""
    role = rng.choice(list(ROLES), p=list(ROLES.values()))
    # The ghost of a large plain thing looks like bare ground, and what it uncovers like an object on it.
    clean_history |= max(size_of(sprite)) > 60 and _is_plain(sprite)
    if clean_history and role != "stopped":
        role = "moving"
    extent = np.array(size_of(sprite), float)
    length = float(extent.max())
    here = rng.uniform(0, SIDE, 2)
    heading = rng.normal(0, 1, 2) * (1, 0.6)
    heading /= np.linalg.norm(heading)
    limber = length * rng.uniform(0.004, 0.03) * chance(rng, 0.75)
    step = heading * max(length * log_uniform(rng, 0.01, 0.6), 0.7) * pace
    places: list[Floats | None] = [here, here - step] + [None] * (count - 2)
    bends = [limber] * count
    if role == "stopped":
        places[1], bends = here, [0.0] * count
    elif role == "moving" and not clean_history:
        places[2:] = [here + heading * rng.normal(0, 80) if chance(rng, 0.4) else None for _ in places[2:]]
    elif role == "lingering":
        reach = max(length * log_uniform(rng, 0.025, 0.3), 1.5)
        places[1] = here - heading * reach * rng.uniform(0, 0.5)
        offset = rng.uniform(0, 1.2) if count > 3 else 1
        places[2:] = [here - heading * reach * rng.normal(offset, 0.8 * (count > 3)) for _ in places[2:]]
    elif role == "ghost":
        then = here + heading * extent * rng.uniform(0.3, 1.6)
        stay = rng.uniform(0.5, 1.3)
        sway = length * log_uniform(rng, 0.004, 0.06) * chance(rng, 0.65)  # few stand quite still
        places[2:] = [then + rng.normal(0, sway, 2) if chance(rng, stay) else None for _ in places[2:]]
        bends[2:] = [limber if sway else 0.0] * (count - 2)
        if chance(rng, 0.6):
            places[:2] = None, (then if chance(rng, 0.1) else None)
    return Mover(sprite, places, bends)


def _is_plain(sprite: Image) -> bool:
    solid = (sprite[..., 3] == 255).view(np.uint8)
    return bool(cv2.meanStdDev(sprite, mask=solid)[1].max() < 14)


def _bent(sprite: Image, reach: float, rng: Generator) -> Image:
    if not reach:
        return sprite
    size = size_of(sprite)
    shift = field(rng, max(size) / 3, size, depth=2) * reach
    return cv2.remap(sprite, grid(size) + shift, None, cv2.INTER_LINEAR)


def _overlap(layer: Image, centre: Floats) -> tuple[tuple[slice, slice], tuple[slice, slice]] | None:
    """Return the part of the frame and the part of the layer that meet."""
    height, width = layer.shape[:2]
    left, top = round(centre[0] - width / 2), round(centre[1] - height / 2)
    x0, y0, x1, y1 = max(left, 0), max(top, 0), min(left + width, SIDE), min(top + height, SIDE)
    if x0 >= x1 or y0 >= y1:
        return None
    return (slice(y0, y1), slice(x0, x1)), (slice(y0 - top, y1 - top), slice(x0 - left, x1 - left))


def _paste(
    frame: Image, sprite: Image, centre: Floats, cover: Floats | None = None, in_view: Floats | None = None
) -> None:
    if (parts := _overlap(sprite, centre)) is None:
        return
    box, piece = parts[0], sprite[parts[1]]
    alpha = piece[..., 3] * np.float32(1 / 255)
    if in_view is not None:
        alpha *= in_view[box]
    frame[box] = blend(frame[box], cv2.cvtColor(piece, cv2.COLOR_BGRA2BGR), alpha)
    if cover is not None:
        cover[box] = np.maximum(cover[box], alpha)


def _choose_shade(rng: Generator) -> Shade:
    darkness = rng.uniform(0.05, 0.85) if chance(rng, 0.93) else -rng.uniform(0.2, 1.2)
    blueness = rng.normal(0.04, 0.05)
    return Shade(
        shear=rng.normal(0, 0.8),
        length=rng.uniform(0.1, 0.9) * rng.choice([-1, 1]),
        drop=rng.normal(0, (0.32, 0.2)) + np.array([0, 0.06]) if chance(rng, 0.55) else None,
        softness=log_uniform(rng, 0.005 if darkness > 0 else 0.15, 0.2),  # a pool of light has no sharp edge
        swept=chance(rng, 0.5),
        darkening=darkness * np.array([1 - blueness, 1, 1 + blueness]),
    )


def _shade_beneath(rng: Generator) -> Shade:
    return Shade(
        shear=0,
        length=1,
        drop=np.array([rng.normal(0, 0.05), rng.uniform(0.04, 0.22)]),
        softness=log_uniform(rng, 0.01, 0.12),
        swept=False,
        darkening=rng.uniform(0.45, 0.88) * (1 + rng.normal(0.02, 0.03) * np.array([-1, 0, 1])),
    )


def _cast_shadow(frames: list[Image], actor: Mover, shade: Shade) -> None:
    width, height = size_of(actor.sprite)
    if shade.drop is None:  # sheared about the feet
        linear = np.array([[1, -shade.shear], [0, shade.length]])
        offset = (np.eye(2) - linear) @ np.array([0, height * 0.42])
    else:
        linear, offset = np.eye(2) * 1.05, shade.drop * (width, height)
    blur = int(max(width, height) * shade.softness) | 1
    size = (np.abs(linear) @ (width, height)).astype(int) + 2 * blur
    matrix = np.column_stack([linear, size / 2 - linear @ (width / 2, height / 2)])
    outline = cv2.warpAffine(actor.sprite[..., 3].copy(), matrix, size.tolist())
    if shade.drop is not None and shade.swept:
        outline, offset = _swept(outline, offset * 1.3), offset * 0.65
    outline = cv2.blur(outline, (blur, blur))
    # Stored in 127ths, so that a byte can brighten as well as darken.
    gains = np.column_stack([-shade.darkening * 127 / 255, np.full(3, 127)])
    factors = cv2.transform(cv2.cvtColor(outline, cv2.COLOR_GRAY2BGR), np.insert(gains, [1, 1], 0, axis=1))
    for frame, centre in zip(frames, actor.places, strict=True):
        if centre is not None and (parts := _overlap(factors, centre + offset)):
            frame[parts[0]] = cv2.multiply(frame[parts[0]], factors[parts[1]], scale=1 / 127)


def _swept(outline: Image, reach: Floats) -> Image:
    """Return the ground that an outline covers as it slides by `reach`, about the same centre."""
    across, down = np.abs(reach).astype(int) // 2 + 1
    outline = np.pad(outline, ((down, down), (across, across)))
    ends = [(np.array([across, down]) + side * reach / 2).astype(int).tolist() for side in (-1, 1)]
    path = cv2.line(np.zeros((2 * down + 1, 2 * across + 1), np.uint8), ends[0], ends[1], [1])
    return cv2.dilate(outline, path)


def _reflect(frames: list[Image], actor: Mover, rng: Generator) -> None:
    height = len(actor.sprite)
    mirrored = cv2.blur(cv2.flip(actor.sprite, 0), (3, int(rng.integers(3, 10))))
    strength = rng.uniform(0.1, 0.5)
    if chance(rng, 0.35):  # in water, it is stronger, and ripples break it up
        ripples = field(rng, rng.uniform(2, 5), size_of(mirrored), stretch=5, depth=2) * (height / 25 + 1)
        mirrored = cv2.remap(mirrored, grid(size_of(mirrored)) + ripples, None, cv2.INTER_LINEAR)
        strength *= 1.8
    mirrored[..., 3] = mirrored[..., 3] * np.linspace(strength, 0, height)[:, None]
    for frame, centre in zip(frames, actor.places, strict=True):
        if centre is not None:
            _paste(frame, mirrored, centre + np.array([0, height * 0.86]))
