"""Step two: a room with people, lights and a camera."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from moseg.synth import environment
from moseg.synth.composition import cameras
from moseg.synth.composition.cameras import Mount
from moseg.synth.composition.crowd import Crowd
from moseg.synth.composition.floorplan import Floorplan
from moseg.synth.composition.lighting import Lighting
from moseg.synth.composition.props import Prop, place_props
from moseg.synth.environment.room import Room
from moseg.synth.settings import CAMERAS, LIGHTINGS, SequenceSpec


@dataclass(frozen=True)
class Scene:
    """All that one sequence shows."""

    room: Room
    mount: Mount
    lighting: Lighting
    crowd: Crowd
    props: list[Prop]


def compose(spec: SequenceSpec) -> Scene:
    """The room follows from the seed, and the view from the camera too. Each sequence has its own people."""
    settings = spec.settings
    room = environment.build(spec.environment, chances(spec, "room"))
    plan = Floorplan(room)
    share = (spec.camera + spec.seed) * 0.382  # the golden angle spreads out any few cameras or seeds
    view, haunts = cameras.mount(room, plan.spots, share, settings.size, chances(spec, "camera"))
    count = room.crowd if settings.people is None else settings.people
    props = place_props(haunts, settings.props, chances(spec, "props"))
    eye, taken = complex(*view.position[:2]), [prop.point for prop in props]
    return Scene(
        room,
        Mount(view, "shake" in settings.effects, "ptz" in settings.effects, chances(spec, "mount")),
        Lighting(
            room, haunts, spec.lighting == "night", "switches" in settings.effects, chances(spec, "lights")
        ),
        Crowd(room, plan, haunts, eye, count, chances(spec, "crowd"), taken),
        props,
    )


def chances(spec: SequenceSpec, purpose: str) -> Generator:
    """Each purpose has its own stream, so that an effect changes nothing but itself."""
    identity = [spec.seed, list(CAMERAS).index(spec.environment), spec.camera, LIGHTINGS.index(spec.lighting)]
    shared = {"room": 2, "camera": 3}.get(purpose)
    return np.random.default_rng([*purpose.encode(), *identity[:shared]])
