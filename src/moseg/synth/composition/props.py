"""People, bags and furniture that never move. They are part of the scene, but have ids as actors do."""

import cmath
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from moseg.synth import meshes
from moseg.synth.composition import clothing
from moseg.synth.composition.body import random_body
from moseg.synth.composition.clothing import Actor
from moseg.synth.composition.gait import Gait, Pose, Stance, heading
from moseg.synth.environment import furniture
from moseg.synth.environment.room import Room
from moseg.synth.meshes import Array
from moseg.synth.textures import cloth, colour, pick

APART = 1.2  # metres, so that people can pass between them
KINDS = "person", "bag", "person", "furniture"  # taken in turn


@dataclass(frozen=True)
class Prop:
    """Something that stands at one point of the floor."""

    actor: Actor
    pose: Pose
    point: complex


def place_props(haunts: Array, count: int, rng: Generator) -> list[Prop]:
    """Return up to `count` props, on the floor that is in view."""
    props: list[Prop] = []
    for point in map(complex, rng.permutation(haunts)):
        if len(props) < count and all(abs(point - other.point) > APART for other in props):
            props.append(_prop(KINDS[len(props) % len(KINDS)], point, rng))
    return props


def _prop(kind: str, point: complex, rng: Generator) -> Prop:
    facing = cmath.rect(1, rng.uniform(0, math.tau))
    if kind == "person":
        body, stance = random_body(rng, children=0.1), Stance(point, facing, gesturing=rng.random() < 0.3)
        return Prop(clothing.dress(body, rng, None), Gait(body, rng).pose(stance, 0), point)
    pose = Pose(np.array([[point.real, point.imag, 0]]), heading(facing)[None])
    return Prop(clothing.bag(rng) if kind == "bag" else _furniture(rng), pose, point)


def _furniture(rng: Generator) -> Actor:
    workshop = Room(rng, 1, 1, 1)
    builders: tuple[Callable[[], None], ...] = (
        lambda: furniture.chair(workshop, furniture.WHITE),
        lambda: furniture.table(workshop, furniture.WHITE, 0.5, 0.5),
        lambda: furniture.plant(workshop),
        lambda: furniture.waste_bin(workshop),
    )
    pick(rng, builders)()
    mesh = meshes.join([part for parts in workshop.surfaces.values() for part in parts])
    texture = cloth(rng, colour(rng, (0, 0.7), (0.15, 0.9)))
    return Actor("furniture", mesh, texture, np.zeros((1, 3)), np.ones((len(mesh.vertices), 1)))
