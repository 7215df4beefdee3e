"""What the air, the lens, the sensor and the recorder add to a composite."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from moseg.arrays import Floats, Image
from moseg.data.composites.chance import SIDE, chance, log_uniform, patches
from moseg.data.composites.nuisance import add_insects


def film(frames: list[Image], rng: Generator, calm: bool = False, noise: float | None = None) -> list[Image]:
    """Return the frames as a camera records them.

    A `calm` camera keeps its exposure. Given its `noise` in grey levels, it keeps the frames' contrast too.
    """
    if chance(rng, 0.06 if calm else 0.13):
        _precipitate(frames, rng)
    if chance(rng, 0.06):
        add_insects(frames, rng)
    contrast = log_uniform(rng, 0.15, 0.8) if noise is None and chance(rng, 0.15) else 1.0  # haze, or dusk
    exposures = _exposures(len(frames), contrast, calm, rng)
    frames = [cv2.transform(f, m) for f, m in zip(frames, exposures, strict=True)]
    if chance(rng, 0.09):
        _stamp_text(frames, rng)
    if noise is None and chance(rng, 0.1):  # a jolt smears the latest frames
        smear = (int(rng.choice([1, 3, 5, 7, 11])), int(rng.choice([1, 3, 5, 7])))
        for index in range(1 + chance(rng, 0.5)):
            frames[index] = cv2.blur(frames[index], smear)
    blurs = [rng.uniform(0.3, 1.1 if chance(rng, 0.88) else 1.8) if noise is None else 0.3] * len(frames)
    if chance(rng, 0.15):  # focus hunts, and an aligned background is softer than the frame
        blurs[2:] = [rng.uniform(0.3, 1.8)] * (len(frames) - 2)
    if chance(rng, 0.35):
        _drift(frames, rng)
    sheet, level = (
        _noise()[rng.integers(4)],
        (noise or log_uniform(rng, 0.25, (5 if calm else 9) * contrast)) / 32,
    )
    # A real background averages many more frames than these few.
    levels = [level, level] + [level * rng.uniform(0.2, 1)] * (len(frames) - 2)
    result = []
    for frame, blur, strength in zip(frames, blurs, levels, strict=True):
        y, x = rng.integers(len(sheet) - SIDE, size=2)
        soft = cv2.GaussianBlur(frame, (5, 5), blur) if blur > 0.45 else frame
        result.append(cv2.addWeighted(soft, 1, sheet[y : y + SIDE, x : x + SIDE], strength, -128 * strength))
    if chance(rng, 0.35):
        quality = [
            cv2.IMWRITE_JPEG_QUALITY,
            int(rng.integers(20 if noise is None and contrast > 0.5 else 65, 95)),
        ]
        for index in range(2 + chance(rng, 0.5)):
            packed = cv2.imdecode(cv2.imencode(".jpg", result[index], quality)[1], cv2.IMREAD_COLOR)
            assert packed is not None
            result[index] = packed
    return result


def _exposures(count: int, contrast: float, calm: bool, rng: Generator) -> list[Floats]:
    """Return a colour matrix for each frame."""
    look = np.eye(3, 4)
    if chance(rng, 0.2):
        look[:, :3] = rng.dirichlet([2, 4, 3])
    look *= contrast
    look[:, 3] = (1 - contrast) * (rng.uniform(0, 220) if chance(rng, 0.65) else 0)
    other = look.copy()
    if chance(rng, 0.6):
        strength = log_uniform(rng, 0.002, 0.05) if calm else log_uniform(rng, 0.03, 0.5)
        other *= np.exp(strength * (rng.normal() + rng.normal(0, 0.2, (3, 1))))
        other[:, 3] += rng.normal(0, 15) * strength
    if not calm and chance(rng, 0.02):  # a switch to or from infrared
        other[:, :3] = rng.dirichlet([1, 1, 2]) * rng.uniform(0.6, 1.3)
    present, past = (look, other) if chance(rng, 0.5) else (other, look)
    matrices = [present, past if chance(rng, 0.1) else present] + [past] * (count - 2)
    flicker = log_uniform(rng, 0.001, 0.006 if calm else 0.03)
    return [matrix * np.exp(rng.normal(0, flicker)) for matrix in matrices]


def _drift(frames: list[Image], rng: Generator) -> None:
    """A codec repeats its errors from frame to frame, so blocks sit a few levels off the background."""
    side, tinted = int(rng.choice([6, 12, 24, 48])), chance(rng, 0.5)
    errors: Floats = rng.standard_normal((side, side, 3 if tinted else 1), np.float32)
    errors *= rng.random((side, side, 1)) < log_uniform(rng, 0.03, 1)
    errors = np.broadcast_to(np.clip(errors * rng.uniform(0.5, 2), -3, 3), (side, side, 3)).copy()
    how = int(rng.choice([cv2.INTER_NEAREST, cv2.INTER_LINEAR]))
    errors = cv2.resize(errors, (SIDE, SIDE), interpolation=how)
    if chance(rng, 0.4):  # in the dark, slowly rising light moves whole bands by one step
        bands = patches(rng, log_uniform(rng, 15, 120), rng.uniform(0.05, 0.5), 0.05)
        errors = errors + bands[..., None] * np.float32(rng.uniform(-3, 3))
    for index in range(1 + chance(rng, 0.75)):
        frames[index] = cv2.add(frames[index], errors, dtype=cv2.CV_8U)


def _precipitate(frames: list[Image], rng: Generator) -> None:
    rain = chance(rng, 0.5)
    fall = np.array([rng.normal(0, 0.3), 1]) * (rng.uniform(5, 25) if rain else rng.uniform(0, 4))
    count, width, opacity = (
        int(log_uniform(rng, 8, 200)),
        1 if rain else rng.integers(1, 4),
        rng.uniform(0.15, 0.8),
    )
    for index, frame in enumerate(frames):
        starts = rng.uniform(0, SIDE, (count, 1, 2))
        streaks = (starts + np.array([[0], [1]]) * fall * rng.uniform(0.4, 1, (count, 1, 1))).astype(np.int32)
        wet = cv2.polylines(frame.copy(), list(streaks), False, (235, 235, 235), int(width))
        frames[index] = cv2.addWeighted(frame, 1 - opacity, wet, opacity, 0)


def _stamp_text(frames: list[Image], rng: Generator) -> None:
    """Burn in a clock. Once a moving camera's frames are aligned, it is the text that drifts."""
    place = rng.integers((-40, 8), (SIDE - 50, SIDE))
    drift = rng.normal(0, (1, 0.4)) * log_uniform(rng, 1, 15) * chance(rng, 0.4)
    form = (
        "{}{}:{}{}:{}{}"
        if chance(rng, 0.6)
        else "".join(rng.choice(list("ACEHMNRT aeimnor-/012"), 6)) + " {4}{5}"
    )
    font, scale = int(rng.choice([0, 1, 2])), log_uniform(rng, 0.25, 0.8)
    ink = [255.0 if chance(rng, 0.8) else 0.0] * 3
    boxed, outlined, weight = chance(rng, 0.3), chance(rng, 0.4), int(rng.integers(1, 3))
    digits = rng.integers(10, size=6)
    for index, frame in enumerate(frames):
        changed = rng.integers(0, 3) if index < 2 else rng.integers(2, 5)
        digits[6 - changed :] = rng.integers(10, size=changed)
        corner = (place + drift * (index if index < 2 else rng.uniform(1, 4))).astype(int).tolist()
        text, paper = form.format(*digits), [255 - ink[0]] * 3
        if boxed:
            (width, height), _ = cv2.getTextSize(form.format(*[0] * 6), font, scale, weight)
            cv2.rectangle(frame, (corner[0] - 2, corner[1] - height - 2, width + 6, height + 6), paper, -1)
        elif outlined:
            cv2.putText(frame, text, (corner[0] + 1, corner[1] + 1), font, scale, paper, weight, cv2.LINE_AA)
        cv2.putText(frame, text, corner, font, scale, ink, weight, cv2.LINE_AA)


@cache
def _noise() -> list[Image]:
    """Return sheets of colour, grey and clumped noise to cut from; drawing it afresh would be slow."""
    rng = np.random.default_rng(0)
    colour = rng.standard_normal((512, 512, 3), np.float32)
    grey = cv2.merge([colour[..., 0]] * 3)
    clumped = cv2.GaussianBlur(grey + colour * 0.4, (0, 0), 1)
    coarse = cv2.GaussianBlur(grey, (0, 0), 1.3) + grey * 0.08  # a small sensor's, enlarged
    sheets = colour, grey, clumped, coarse
    return [np.clip(128.5 + 32 * n / n.std(), 0, 255).astype(np.uint8) for n in sheets]
