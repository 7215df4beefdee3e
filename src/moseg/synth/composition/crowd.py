"""People who come in, walk about, stop, sit, put down bags and leave.

Each person's doings are a generator that yields once a tick. The cast is fixed: who leaves comes back later.
"""

import cmath
import math
from collections.abc import Generator as Script
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from moseg.synth.composition import clothing
from moseg.synth.composition.body import INDEX, random_body
from moseg.synth.composition.clothing import BAG_HEIGHT, Actor
from moseg.synth.composition.floorplan import Floorplan
from moseg.synth.composition.gait import SEAT_REACH, Gait, Pose, Stance, heading
from moseg.synth.environment.room import Place, Room
from moseg.synth.meshes import Array
from moseg.synth.textures import pick

TICK = 0.05  # seconds, at most
WARM_UP = 8  # seconds that pass before the first frame
GAP = 0.5  # the least distance between walkers
TURN_RATE, ACCELERATION = 3.5, 1.8
SWERVES = [cmath.rect(1, math.radians(angle)) for angle in (0, -20, 20, -45, 45, -70, 70, -100, 100)]


@dataclass(frozen=True)
class Seat:
    """A place to sit, and the way to it."""

    stand: Place  # where the feet go
    approach: complex  # the nearest open floor


class Crowd:
    """A room's people, simulated together in steps of time."""

    def __init__(
        self,
        room: Room,
        plan: Floorplan,
        haunts: Array,
        eye: complex,
        count: int,
        rng: Generator,
        props: Sequence[complex],
    ):
        """People favour `haunts`, the floor in view. They appear and vanish where `eye` cannot see.

        They walk around the points in `props`.
        """
        self.plan, self.haunts, self.rng, self.props = plan, haunts, rng, props
        self.time, self.tick = 0.0, TICK
        self.exits = [self._behind(door, eye) for door in room.doors]
        stands = [Place(seat.point + SEAT_REACH * seat.facing, seat.facing) for seat in room.seats]
        seats = [Seat(stand, plan.nearest(stand.point)) for stand in stands]
        seats = [seat for seat in seats if abs(seat.approach - seat.stand.point) < 0.75]
        self.seats = [seat for seat in seats if abs(haunts - seat.approach).min() < 1] or seats
        self.people: list[Person] = []
        for _ in range(count):
            self.people.append(Person(self, room))
        self.actors = [actor for person in self.people for actor in person.actors]

    def moments(self, fps: float) -> Iterator[list[Pose | None]]:
        """Yield, frame after frame, the pose of each actor, or None for one that is away."""
        ticks = math.ceil(1 / fps / TICK)
        scripts = [person.live() for person in self.people]
        self.tick, steps = TICK, round(WARM_UP / TICK)
        while True:
            for _ in range(steps):
                self.time += self.tick
                for script in scripts:
                    next(script)
            yield [pose for person in self.people for pose in person.poses()]
            self.tick, steps = 1 / fps / ticks, ticks

    def _behind(self, door: Place, eye: complex) -> complex:
        side = math.copysign(1.5, ((eye - door.point) / door.facing).imag)
        return self.plan.nearest(door.point + door.facing * complex(-0.8, side))


class Person:
    """One person's looks, position and behaviour."""

    def __init__(self, crowd: Crowd, room: Room):
        self._crowd, self._rng = crowd, crowd.rng
        rng = crowd.rng
        body = random_body(rng, children=0.1 if room.uniform is None else 0)
        uniform = room.uniform if rng.random() < 0.8 else None
        self.actors: list[Actor] = [clothing.dress(body, rng, uniform)]
        self._gait = Gait(body, rng)
        self._pace = rng.uniform(0.95, 1.5) * (0.8 if body.old or body.child else 1)
        self.stance, self.present, self.doing = Stance(), False, "away"
        self.seat: Seat | None = None
        self.left_at: Place | None = None  # where they stood to put the bag down
        self._bag: Pose | None = None  # while it stands on the floor
        if rng.random() < 0.35 and not body.child and uniform is None:
            self.actors.append(clothing.bag(rng))
            self.stance.laden = True
        start = complex(pick(rng, list(crowd.haunts)))
        if rng.random() < 0.7 and self._room_at(start) > 2 * GAP:
            self.stance.point, self.present = start, True

    def poses(self) -> list[Pose | None]:
        """Return the pose of the body and of any bag; None for what is out of the room."""
        if not self.present:
            return [None, self._bag] if len(self.actors) > 1 else [None]
        pose = self._gait.pose(self.stance, self._crowd.time)
        return [pose, self._bag or self._held(pose)] if len(self.actors) > 1 else [pose]

    def obstacles(self) -> list[complex]:
        """Return the points that others must walk around."""
        points = [self.stance.point] if self.present else []
        return [*points, complex(*self._bag.points[0, :2])] if self._bag else points

    def live(self) -> Iterator[None]:
        """Act without end, yielding after each step of time."""
        rng = self._rng
        while True:
            if not self.present:
                self.doing = "away"
                yield from self._wait(rng.uniform(1, 14))
                while self._room_at(door := pick(rng, self._crowd.exits)) < 1.5:
                    yield
                self.stance.point, self.present = door, True
            for _ in range(rng.integers(2, 6)):
                yield from self._errand()
            while not (yield from self._walk(pick(rng, self._crowd.exits), halt=False)):
                yield from self._errand()
            self.present, self.stance.speed = False, 0

    def _errand(self) -> Iterator[None]:
        rng, crowd, luck = self._rng, self._crowd, self._rng.random()
        yield
        taken = [other.seat.stand.point for other in crowd.people if other.seat]
        seats = [seat for seat in crowd.seats if all(abs(seat.stand.point - point) > 0.9 for point in taken)]
        if luck < 0.2 and seats and not self.stance.laden:
            yield from self._sit(pick(rng, seats))
        elif luck > 0.75 and self.left_at:
            if (yield from self._walk(self.left_at.point)):
                yield from self._settle(self.left_at)
                yield from self._stoop()
        else:
            spots = crowd.haunts if rng.random() < 0.85 else crowd.plan.spots
            goal = max(map(complex, rng.choice(spots, 2)), key=lambda spot: abs(spot - self.stance.point))
            stop = luck < 0.5
            if (yield from self._walk(goal, halt=stop)) and stop:
                yield from self._stoop() if self.stance.laden and luck < 0.42 else self._stand()

    def _stand(self) -> Iterator[None]:
        self.doing = "standing"
        yield from self._ease("gesturing", self._rng.random() < 0.5, 0.6)
        yield from self._wait(self._rng.uniform(0.3, 4))
        yield from self._ease("gesturing", 0, 0.6)

    def _sit(self, seat: Seat) -> Iterator[None]:
        self.seat = seat
        if (yield from self._walk(seat.approach)) and self._room_at(seat.stand.point) > GAP:
            aside = self.stance.point
            yield from self._settle(seat.stand)
            self.doing = "sitting"
            yield from self._ease("sitting", 1, 1.3)
            yield from self._wait(self._rng.uniform(3, 14))
            yield from self._ease("sitting", 0, 1.3)
            yield from self._settle(Place(aside, seat.stand.facing))
        self.seat = None

    def _stoop(self) -> Iterator[None]:
        """Put the bag down, or pick it up."""
        stance = self.stance
        self.doing = "stooping"
        yield from self._ease("stooping", 1, 1)
        if stance.laden:
            self._bag = self._held(self._gait.pose(stance, self._crowd.time))
            self.left_at = Place(stance.point, stance.facing)
        else:
            self._bag = self.left_at = None
        stance.laden = not stance.laden
        yield from self._ease("stooping", 0, 1)

    def _held(self, pose: Pose) -> Pose:
        x, y, wrist = pose.points[INDEX["hand_r"]]
        hanging = max(wrist - 0.08 - BAG_HEIGHT, 0) * (1 - self.stance.stooping**4)
        return Pose(np.array([[x, y, hanging]]), heading(self.stance.facing)[None])

    def _walk(self, goal: complex, halt: bool = True) -> Script[None, None, bool]:
        """Return whether the goal was reached. Someone who is held up for long gives up."""
        stance, plan, crowd = self.stance, self._crowd.plan, self._crowd
        self.doing = "walking"
        moving = [person.stance.point for person in crowd.people if person.stance.speed > 0.2]
        obstacles = {point for person in crowd.people for point in person.obstacles()} | {*crowd.props}
        route = plan.route(stance.point, goal, obstacles - {stance.point, *moving})
        deadline = crowd.time + 2
        while abs(goal - stance.point) > (0.15 if halt else 0.4) and crowd.time < deadline:
            passed = min(range(min(len(route), 12)), key=lambda index: abs(route[index] - stance.point))
            if passed:
                route, deadline = route[passed:], crowd.time + 2
            aims = (route[min(ahead, len(route) - 1)] for ahead in (12, 6, 3))
            aim = next(
                (aim for aim in aims if plan.is_clear(stance.point, aim)), route[min(1, len(route) - 1)]
            )
            braking = math.sqrt(ACCELERATION * abs(goal - stance.point)) if halt else math.inf
            self._step(self._swerve(aim - stance.point), min(self._pace, braking))
            yield
        arrived = crowd.time < deadline
        while stance.speed and (halt or not arrived):
            self._step(stance.facing, 0)
            yield
        return arrived

    def _swerve(self, wish: complex) -> complex | None:
        """Return the way nearest to the wished one that is open, trying the right first."""
        here, reach = self.stance.point, min(abs(wish), 1.1)
        near = [point for point in self._obstacles() if abs(point - here) < 2]
        for swerve in SWERVES:
            way = cmath.rect(1, cmath.phase(wish)) * swerve
            ahead = [(point - here) / way for point in near]
            if not any(0 < p.real < reach + GAP and abs(p.imag) < GAP + 0.08 for p in ahead) and (
                swerve == 1 or self._crowd.plan.is_clear(here, here + 0.4 * way)
            ):
                return way
        return None

    def _step(self, way: complex | None, speed: float) -> None:
        stance, tick = self.stance, self._crowd.tick
        error = self._turn(way or stance.facing)
        wanted = max(speed * math.cos(error), 0.1 if speed else 0) if way else 0
        stance.speed += max(min(wanted - stance.speed, ACCELERATION * tick), -2 * ACCELERATION * tick)
        for direction in (stance.facing, way or stance.facing):
            to = stance.point + direction * stance.speed * tick
            bumps = any(abs(p - to) < min(GAP, abs(p - stance.point)) for p in self._obstacles())
            if self._crowd.plan.is_free(to) and not bumps:
                self._move(to)
                return
        stance.speed = max(stance.speed - 3 * ACCELERATION * tick, 0)

    def _settle(self, place: Place) -> Iterator[None]:
        """Shuffle to an exact place, which may be closer to furniture than walkers go."""
        stance, start = self.stance, self.stance.point
        distance, angle = abs(place.point - start), abs(cmath.phase(place.facing / stance.facing))
        for share in self._shares(max(distance / 0.6, 1.2 * angle / TURN_RATE, 0.3)):
            self._turn(place.facing)
            stance.speed = 0.8 * share * (1 - share)
            self._move(start + (place.point - start) * share)
            yield

    def _turn(self, facing: complex) -> float:
        """Turn for a tick, and return the angle that remains."""
        error, tick = cmath.phase(facing / self.stance.facing), self._crowd.tick
        turn = math.copysign(min(abs(error) * 9, TURN_RATE) * tick, error)
        self.stance.facing *= cmath.rect(1, turn)
        return error - turn

    def _move(self, to: complex) -> None:
        self.stance.point = to
        if speed := self.stance.speed:
            self.stance.strides += speed * self._crowd.tick / self._gait.stride(speed)

    def _ease(self, share: str, end: float, seconds: float) -> Iterator[None]:
        start = getattr(self.stance, share)
        for done in self._shares(seconds):
            setattr(self.stance, share, start + (end - start) * done)
            yield

    def _wait(self, seconds: float) -> Iterator[None]:
        for _ in self._shares(seconds):
            yield

    def _shares(self, seconds: float) -> Iterator[float]:
        """Rise smoothly to 1, a tick at a time."""
        start, done = self._crowd.time, 0.0
        while done < 1:
            done = min((self._crowd.time - start) / seconds, 1)
            yield (1 - math.cos(math.pi * done)) / 2

    def _obstacles(self) -> list[complex]:
        others = (other for other in self._crowd.people if other is not self)
        return [*(point for other in others for point in other.obstacles()), *self._crowd.props]

    def _room_at(self, point: complex) -> float:
        return min((abs(point - other) for other in self._obstacles()), default=math.inf)
