"""The part of a composite that is not foreground: a place, its restless parts, and its light.

Frames are ordered: now, shortly before, then the history.
"""

import cv2
import numpy as np
from numpy.random import Generator

from moseg.arrays import Floats, Image, Size
from moseg.data.composites.chance import SIDE, SQUARE, chance, field, grid, log_uniform, patches
from moseg.data.stills import Stills


def crop(stills: Stills, rng: Generator, size: Size = SQUARE) -> Image:
    """Return a random piece of a random photo."""
    photo = stills.background(rng)
    height, width = photo.shape[:2]
    side = max(int(min(height, width) * rng.uniform(0.2, 1)), 1)
    y, x = rng.integers(height - side + 1), rng.integers(width - side + 1)
    piece = cv2.resize(photo[y : y + side, x : x + side], size)
    return recolour(cv2.flip(piece, 1) if chance(rng, 0.5) else piece, rng)


def recolour(image: Image, rng: Generator) -> Image:
    """Return the image with a random saturation, contrast and colour balance."""
    saturation, contrast = rng.uniform(0.3, 1.3), log_uniform(rng, 0.55, 1.3)
    matrix = saturation * np.eye(3) + (1 - saturation) / 3
    if chance(rng, 0.25):
        matrix = rng.permutation(matrix)
    gain = np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.05, (3, 1)))
    return cv2.transform(image, np.hstack([matrix * contrast, np.full((3, 1), 100 * (1 - contrast))]) * gain)


def blend(under: Image, over: Image, alpha: Floats) -> Image:
    """Lay one image over another, with an opacity for each pixel."""
    return cv2.blendLinear(under, over, 1 - alpha, alpha)


def place(stills: Stills, rng: Generator) -> Image:
    """Return a random background, made from the photos."""
    scene = crop(stills, rng)
    if chance(rng, 0.36):  # roads, floors and walls are plainer than most photos
        colour = rng.uniform(40, 210) + rng.normal(0, 8, 3)
        texture = field(rng, log_uniform(rng, 1.5, 30), stretch=2) * rng.uniform(0, 7)
        plain = _tinted(colour, texture)
        for _ in range(rng.integers(5)):
            start, end = rng.integers(-SIDE // 2, SIDE * 3 // 2, (2, 2)).tolist()
            cv2.line(
                plain,
                start,
                end,
                (colour + rng.normal(20, 50)).tolist(),
                int(rng.integers(1, 5)),
                cv2.LINE_AA,
            )
        scene = blend(scene, plain, patches(rng, 150, rng.uniform(0.3, 0.9), 0.03))
    return scene


def animate(scene: Image, count: int, stills: Stills, rng: Generator, unrest: float = 1) -> list[Image]:
    """Return `count` views of a place that differ in everything but foreground. `unrest` scales how often."""
    frames = [scene] * count
    if chance(rng, 0.45 * unrest**2):
        frames = _relight(frames, stills, rng)
    if chance(rng, 0.15 * unrest):
        frames = _water(frames, rng)
    if chance(rng, 0.1 * unrest):
        frames = _leaves(frames, rng)
    if chance(rng, 0.18 * unrest):
        frames = _wave(frames, rng)
    if chance(rng, 0.3 * unrest):
        frames = _misalign(frames, rng)
    return [frame.copy() for frame in frames]


def _tinted(colour: Floats, texture: Floats) -> Image:
    return cv2.convertScaleAbs(cv2.merge([np.maximum(texture + float(level), 0) for level in colour]))


def _warp(image: Image, shift: Floats) -> Image:
    return cv2.remap(image, grid(SQUARE) + shift, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _changing(rng: Generator, count: int, grain: float, stretch: float = 1, depth: int = 1) -> list[Floats]:
    """Return a pattern for each frame, of which the first two are alike."""
    fields = [field(rng, grain, stretch=stretch, depth=depth) for _ in range(count)]
    change = rng.uniform(0.15, 1)
    fields[1] = cv2.addWeighted(fields[0], (1 - change**2) ** 0.5, fields[1], change, 0)
    return fields


def _relight(frames: list[Image], stills: Stills, rng: Generator) -> list[Image]:
    """Sun and cloud, or a lamp: each surface changes by its own amount, and cast shadows come or go."""
    scene, strength = frames[0], log_uniform(rng, 0.15, 1)
    gain: Floats = field(rng, log_uniform(rng, 40, 200)) * rng.uniform(0, 0.35)
    if chance(rng, 0.6):
        surfaces = cv2.medianBlur(scene, 5).astype(np.float32)
        tone = cv2.transform(surfaces, (rng.normal(0, 1, 3) + rng.normal(0, 0.7))[None])
        tone = (tone - tone.mean()) / (tone.std() + 1)
        gain += np.sin(tone * rng.uniform(0.5, 2) + rng.uniform(0, 7)) * rng.uniform(0.1, 0.5)
    if chance(rng, 0.5):
        shade = patches(rng, log_uniform(rng, 8, 120), rng.uniform(0.1, 0.7), log_uniform(rng, 0.04, 1))
        gain -= shade * rng.uniform(0.3, 1.1)
    if chance(rng, 0.2):
        gain += (crop(stills, rng)[..., 1] > rng.uniform(60, 160)) * np.float32(rng.uniform(-0.6, 0.6))
    gain = cv2.blur((gain + rng.normal(0, 0.3)) * strength, (2, 2))
    warmth = rng.normal(0.08, 0.1)
    factors = cv2.merge([cv2.exp(gain * (1 + tint)) for tint in (-warmth, 0, warmth)])
    other = cv2.multiply(scene, factors, dtype=cv2.CV_8U)
    present, past = (scene, other) if chance(rng, 0.5) else (other, scene)
    # The change is usually slow, so that the frame before already shows it.
    shares = [0, rng.uniform(0, 0.15) if chance(rng, 0.8) else rng.random()]
    steady = chance(rng, 0.6)
    shares += [1 if steady else rng.uniform(0.2, 1) for _ in frames[2:]]
    return [cv2.addWeighted(present, 1 - share, past, share, 0) for share in shares]


def _water(frames: list[Image], rng: Generator) -> list[Image]:
    region = patches(rng, 200, rng.uniform(0.4, 1), log_uniform(rng, 0.02, 0.5))
    surface = cv2.blur(frames[0], (int(rng.integers(9, 80)),) * 2)
    if chance(rng, 0.6):
        colour = rng.uniform(40, 170) + np.array([1, 0.3, -1]) * rng.uniform(-8, 30)
        surface = _tinted(colour, field(rng, 50, stretch=3) * 12)
    grain, stretch = log_uniform(rng, 1.3, 6), rng.uniform(1.5, 6)
    ripples, swells = (_changing(rng, len(frames), grain * k, stretch) for k in (1, rng.uniform(2.5, 6)))
    ripple, swell, glint = log_uniform(rng, 4, 30), log_uniform(rng, 2, 22), log_uniform(rng, 5, 250)
    threshold, foam = rng.uniform(1, 2.6), rng.uniform(0, 0.8)
    rollers = _changing(rng, len(frames), log_uniform(rng, 20, 60), 3) if chance(rng, 0.35) else None
    height = rng.uniform(8, 35)
    result = []
    for index, (frame, fine, coarse) in enumerate(zip(frames, ripples, swells, strict=True)):
        light = fine * ripple + coarse * swell + np.maximum(fine + coarse * foam - threshold, 0) * glint
        if rollers:
            light += rollers[index] * height
        result.append(blend(frame, cv2.add(surface, cv2.merge([light] * 3), dtype=cv2.CV_8U), region))
    if chance(rng, 0.4):
        billow(result, rng, foam=True)
    return result


def billow(frames: list[Image], rng: Generator, foam: bool) -> None:
    """Draw smoke, which is soft and half clear, or foam, which is white and ragged."""
    region = patches(rng, log_uniform(rng, 50, 160), rng.uniform(0.1, 0.6), 1.2)
    stretch = rng.uniform(2, 5) if foam else rng.uniform(0.7, 1.5)
    grain, roughness = log_uniform(rng, 14, 60), rng.uniform(0.65, 0.9) if foam else rng.uniform(0.4, 0.65)
    sharpness = log_uniform(rng, 0.6, 3) if foam else log_uniform(rng, 0.15, 0.6)
    tone = rng.uniform(190, 255) if foam or chance(rng, 0.75) else rng.uniform(10, 110)
    veil, opacity = np.full_like(frames[0], tone), rng.uniform(0.7 if foam else 0.3, 1)

    def fractal() -> Floats:
        layers = [field(rng, max(grain / 2.5**k, 1.5), stretch=stretch) * roughness**k for k in range(3)]
        density: Floats = layers[0] + layers[1] + layers[2]
        return density

    density, bias = fractal(), rng.uniform(-0.3, 1)
    for index in range(min(len(frames), 5)):
        if index == 1:
            density = np.roll(density, rng.integers(-4, 5, 2), (0, 1)) + field(rng, grain / 4) * 0.3
        elif index:
            density, bias = fractal(), rng.uniform(-1.5, 0.5)
        cover = np.clip((density + (region * 3 + np.float32(bias - 3))) * np.float32(sharpness), 0, 1)
        frames[index] = blend(frames[index], veil, cover * np.minimum(region * 3, 1) * np.float32(opacity))


def _leaves(frames: list[Image], rng: Generator) -> list[Image]:
    crown = patches(rng, 90, rng.uniform(0.2, 0.8), 0.8)
    grain = log_uniform(rng, 1.8, 7)
    cover = np.clip((field(rng, grain) + crown * rng.uniform(2.5, 4) - 3) * 3, 0, 1)
    colour = np.array([rng.uniform(0.3, 0.8), rng.uniform(0.7, 1.1), rng.uniform(0.5, 1.2)])
    foliage = _tinted(colour * rng.uniform(30, 150), field(rng, grain) * rng.uniform(8, 40))
    tree = np.dstack([foliage, (cover * 255).astype(np.uint8)])
    reach = log_uniform(rng, 1, 16)
    shifts = _changing(rng, len(frames), log_uniform(rng, 15, 100), depth=2)
    swayed = [_warp(tree, shift * reach) for shift in shifts]
    return [
        blend(frame, cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR), layer[..., 3] / np.float32(255))
        for frame, layer in zip(frames, swayed, strict=True)
    ]


def _wave(frames: list[Image], rng: Generator, pixels: tuple[float, float] = (0.4, 8)) -> list[Image]:
    reach: Floats = patches(rng, 100, rng.uniform(0.2, 0.9), 0.5) * log_uniform(rng, *pixels)
    shifts = _changing(rng, len(frames), log_uniform(rng, 5, 60), depth=2)
    reach = cv2.merge([reach, reach])
    return [_warp(frame, shift * reach) for frame, shift in zip(frames, shifts, strict=True)]


def shimmer(frames: list[Image], rng: Generator) -> list[Image]:
    """Add what stirs in a distant view: hot air, or grass in the wind."""
    if chance(rng, 0.6):
        return _wave(frames, rng, (0.05, 0.8))
    strength = patches(rng, 90, rng.uniform(0.15, 0.7), 0.6) * np.float32(log_uniform(rng, 1, 7))
    grain, stretch = log_uniform(rng, 2, 10), log_uniform(rng, 0.4, 3)
    texture = field(rng, grain, stretch=stretch) * rng.uniform(0, 2)
    stirs = _changing(rng, len(frames), grain, stretch)
    return [
        cv2.add(frame, cv2.merge([(stir + texture) * strength] * 3), dtype=cv2.CV_8U)
        for frame, stir in zip(frames, stirs, strict=True)
    ]


def _misalign(frames: list[Image], rng: Generator) -> list[Image]:
    """A camera that shakes, or what parallax leaves over once a moving one has been aligned."""
    reach = log_uniform(rng, 0.3, 5)
    if chance(rng, 0.12):  # a pan that alignment has lost
        pan = np.float32(rng.normal(0, (1, 0.3)) * log_uniform(rng, 4, 25))
        shifts = [pan * rng.uniform(0.3, 1.5) + field(rng, 400, depth=2) * reach for _ in frames[1:]]
    elif chance(rng, 0.45):
        shifts = [field(rng, 400, depth=2) * reach * 0.7 for _ in frames[1:]]
    else:
        near = patches(rng, log_uniform(rng, 30, 150), rng.uniform(0.1, 0.6), log_uniform(rng, 0.05, 1))
        reach *= 4 if chance(rng, 0.25) else 1  # a camera that walks
        depth = (near * rng.normal(0, 1) + field(rng, 120) * 0.6) * reach
        direction = cv2.merge([depth, depth * rng.normal(0, 0.3)])
        steps = [rng.uniform(0.1, 0.7), *rng.normal(rng.normal(0, 0.8), 1, len(frames) - 2).tolist()]
        shifts = [direction * step for step in steps]
    return [frames[0], *(_warp(frame, shift) for frame, shift in zip(frames[1:], shifts, strict=True))]
