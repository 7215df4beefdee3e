"""How the objects of a composite look: cut-outs from photos, and drawn shapes of kinds that photos lack."""

import cv2
import numpy as np
from numpy.random import Generator

from moseg.arrays import Floats, Image, size_of
from moseg.data.composites.chance import chance, field, log_uniform
from moseg.data.composites.scenery import blend, crop, recolour
from moseg.data.stills import Stills

LUMA = np.array([0.114, 0.587, 0.299])
DRAWN = 128  # pixels along each side of a drawn shape, before it is scaled


def make_sprite(scene: Image, length: float, stills: Stills, rng: Generator) -> Image:
    """Return an object as BGRA, about `length` pixels long, with a clear margin around it."""
    cutout = _scaled(_choose_shape(length, stills, rng), length, rng)
    colour = _dress(cv2.cvtColor(cutout, cv2.COLOR_BGRA2BGR), scene, stills, rng)
    margin = int(length * 0.06) + 2
    colour = cv2.copyMakeBorder(colour, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
    sprite: Image = np.dstack([colour, np.pad(cutout[..., 3], margin)])
    if chance(rng, 0.08):
        sprite = cv2.rotate(sprite, int(rng.integers(3)))
    if length > 24 and chance(rng, 0.25):  # it moves during the exposure
        smear = int(log_uniform(rng, 3, max(length / 8, 7))) | 1
        sprite = cv2.blur(sprite, (smear, int(rng.choice([1, 3, 5] if length > 80 else [1, 3]))))
    return sprite


def _choose_shape(length: float, stills: Stills, rng: Generator) -> Image:
    if chance(rng, 0.18):
        return _vehicle(rng)
    if length > 30 and chance(rng, 0.09):
        return _limbed(stills, rng)
    if chance(rng, 0.5 if length > 200 else 0.1):
        return _plain(rng)
    return stills.cutout(rng)


def _scaled(cutout: Image, length: float, rng: Generator) -> Image:
    scale, squash = length / max(cutout.shape[:2]), np.exp(rng.normal(0, 0.15))
    size = max(round(cutout.shape[1] * scale * squash), 2), max(round(cutout.shape[0] * scale), 2)
    while cutout.shape[1] > 2 * size[0] and cutout.shape[0] > 2 * size[1]:
        cutout = cv2.resize(cutout, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.flip(cutout, 1) if chance(rng, 0.5) else cutout, size)


def _dress(colour: Image, scene: Image, stills: Stills, rng: Generator) -> Image:
    colour = crop(stills, rng, size_of(colour)) if chance(rng, 0.1) else recolour(colour, rng)
    if chance(rng, 0.36):  # camouflage
        share = rng.uniform(0.3, 0.8)
        tone = np.array(cv2.mean(scene[::8, ::8])[:3])[:, None]
        if chance(rng, 0.4):  # paint that is as light as the scene, and differs only in hue
            hue = rng.normal(0, 70, (3, 1))
            share, tone = rng.uniform(0.6, 0.92), tone + hue - LUMA @ hue
        return cv2.transform(colour, np.hstack([np.eye(3) * (1 - share), tone * share]))
    if chance(rng, 0.4):  # dark clothes are what a shadow is most easily taken for
        upright = len(colour) > 1.5 * colour.shape[1]
        waist = int(len(colour) * rng.uniform(0.4, 0.65)) if upright and chance(rng, 0.75) else 0
        colour[waist:] = cv2.convertScaleAbs(
            colour[waist:], alpha=log_uniform(rng, 0.06, 0.5), beta=rng.uniform(0, 25)
        )
    elif chance(rng, 0.1):  # warm in a thermal camera, or close to an infrared lamp
        colour = cv2.convertScaleAbs(colour, alpha=rng.uniform(0.1, 0.5), beta=rng.uniform(110, 220))
    return colour


def _vehicle(rng: Generator) -> Image:
    """Draw a body and a cabin as two boxes, seen from any side and from above the road."""
    turn, tilt = rng.uniform(0, 2 * np.pi), rng.uniform(0.05, 1.1)
    cos, sin = np.cos(turn), np.sin(turn)
    view = np.array([[cos, -sin, 0], [sin * np.sin(tilt), cos * np.sin(tilt), -np.cos(tilt)]])
    toward_camera = np.array([sin * np.cos(tilt), cos * np.cos(tilt), np.sin(tilt)])
    is_van = chance(rng, 0.25)
    wide, waist = rng.uniform(0.33, 0.46), rng.uniform(0.3, 0.42)
    roof = waist + (rng.uniform(0.3, 0.6) if is_van else rng.uniform(0.2, 0.3))
    back, front = (-1.0, rng.uniform(0.7, 1)) if is_van else (rng.uniform(-1, -0.6), rng.uniform(0.4, 0.6))
    slope = rng.uniform(0, 0.1) if is_van else rng.uniform(0.15, 0.3)
    paint = rng.uniform(25, 245) + rng.normal(0, 4 if chance(rng, 0.55) else 60, 3)
    glass = np.full(3, rng.uniform(10, 150)) + rng.normal(0, 5, 3)
    image = np.zeros((DRAWN, DRAWN, 4), np.uint8)
    image[..., :3] = np.clip(paint * 0.7, 0, 255)

    def fill(points: Floats, colour: Floats) -> None:
        corners = (points @ view.T * 0.42 + (0.5, 0.6)) * DRAWN
        cv2.fillConvexPoly(image, corners.astype(np.int32), [*colour.tolist(), 255], cv2.LINE_AA)

    def ring(back: float, front: float, wide: float, height: float) -> Floats:
        return np.array(
            [(back, -wide, height), (front, -wide, height), (front, wide, height), (back, wide, height)]
        )

    def box(low: Floats, high: Floats, glazed: bool) -> None:
        for side in range(4):
            after = (side + 1) % 4
            face = np.array([low[side], low[after], high[after], high[side]])
            if np.cross(face[1] - face[0], face[3] - face[0]) @ toward_camera > 0:
                fill(face, paint * rng.uniform(0.55, 1))
                if glazed:
                    fill(face * 0.78 + face.mean(0) * 0.22, glass * rng.uniform(0.6, 1.3))
        fill(high, paint * rng.uniform(0.9, 1.15))

    def wheels(side: float) -> None:
        angles = np.linspace(0, 2 * np.pi, 10)
        for axle in (-0.6, 0.6):
            for radius, tone in ((0.16, 20), (0.08, rng.uniform(30, 170))):
                rim = axle + radius * np.cos(angles), np.full(10, side), 0.13 + radius * np.sin(angles)
                fill(np.column_stack(rim), np.full(3, tone))

    near = wide * np.sign(toward_camera[1])
    wheels(-near)
    box(ring(-1, 1, wide, 0.08), ring(-0.97, 0.93, wide * 0.97, waist), glazed=False)
    box(
        ring(back, front, wide * 0.97, waist),
        ring(back + slope, front - slope, wide * 0.8, roof),
        glazed=not is_van or chance(rng, 0.5),
    )
    wheels(near)
    return _shaded(_rounded(image), rng)


def _limbed(stills: Stills, rng: Generator) -> Image:
    """Draw a body with thin limbs, as of a deer, a spider, a bicycle or a twig."""
    alpha = np.zeros((DRAWN, DRAWN), np.uint8)
    centre, axes = rng.uniform(0.35, 0.6, 2) * DRAWN, rng.uniform((5, 4), (36, 18))
    cv2.ellipse(alpha, (centre.tolist(), (2 * axes).tolist(), rng.normal(0, 25)), [255], -1, cv2.LINE_AA)
    fan, width = rng.choice([0.35, 2]), log_uniform(rng, 2, 8)
    for _ in range(rng.integers(3, 9)):
        angles = rng.normal(0, fan) + np.cumsum(rng.normal(0, 0.35, 3))
        bones = np.column_stack([np.sin(angles), np.cos(angles)]) * rng.uniform(10, 26, (3, 1))
        joints = np.cumsum([centre + axes * rng.uniform(-0.8, 0.8, 2), *bones], 0)
        cv2.polylines(
            alpha, [joints.astype(np.int32)], False, [255], round(width * rng.uniform(0.7, 1.4)), cv2.LINE_AA
        )
    hide = cv2.convertScaleAbs(
        crop(stills, rng, (DRAWN, DRAWN)), alpha=rng.uniform(0.1, 0.7), beta=rng.uniform(0, 90)
    )
    return _trimmed(np.dstack([hide, alpha]))


def _plain(rng: Generator) -> Image:
    """Draw something smooth, as a lorry's side, a coat or a leaf is from close by."""
    image = np.zeros((DRAWN, DRAWN, 4), np.uint8)
    image[..., :3] = np.clip(rng.uniform(15, 235) + rng.normal(0, rng.choice([5, 45, 110]), 3), 0, 255)
    corners = rng.uniform(0, DRAWN, (rng.integers(5, 14), 2))
    if chance(rng, 0.5):
        corners = np.array([(8, 8), (120, 8), (8, 90), (120, 90)])[:, :: rng.choice([1, -1])]
        corners = corners + rng.normal(0, 4, (4, 2)) * chance(rng, 0.5)
    alpha = np.zeros((DRAWN, DRAWN), np.uint8)
    image[..., 3] = cv2.fillConvexPoly(alpha, cv2.convexHull(corners.astype(np.int32)), [255], cv2.LINE_AA)
    return _shaded(_rounded(image), rng)


def _rounded(image: Image) -> Image:
    image[..., 3] = cv2.convertScaleAbs(
        cv2.subtract(cv2.blur(image[..., 3].copy(), (7, 7)), np.array(100.0)), alpha=5
    )
    return _trimmed(image)


def _trimmed(image: Image) -> Image:
    x, y, width, height = cv2.boundingRect(image[..., 3].copy())
    return image[y : y + max(height, 2), x : x + max(width, 2)]


def _shaded(image: Image, rng: Generator) -> Image:
    colour = cv2.cvtColor(image, cv2.COLOR_BGRA2BGR)
    sheen = field(rng, log_uniform(rng, 6, 60), size_of(image), stretch=2) * rng.uniform(0.01, 0.12)
    lit = blend(colour, np.full_like(colour, rng.choice([0, 255])), np.abs(sheen))
    return np.dstack([lit, image[..., 3]])
