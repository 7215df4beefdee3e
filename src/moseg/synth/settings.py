"""What to render. This imports nothing heavy, since the command's help needs it."""

import itertools
from dataclasses import dataclass
from pathlib import Path

from moseg.errors import MosegError

# The paper's environments, and how many cameras each has.
CAMERAS = {
    "classroom": 10,
    "mall": 8,
    "prison": 8,
    "conference": 10,
    "stadium": 12,
    "corridor": 8,
    "metro": 10,
    "house": 9,
}
LIGHTINGS = "day", "night"
MAPS = "instances", "depth", "normals", "background"  # beside the input and the ground truth
EFFECTS = "noise", "switches", "shake", "ptz"
SMALLEST, LARGEST = 64, 2048  # of a side, in pixels
MOST_FRAMES = 999_999  # CDnet's file names have six digits
MOST_PEOPLE, MOST_PROPS, MOST_SCENES = 30, 30, 100
LONGEST = 3  # one side over the other


@dataclass(frozen=True)
class Settings:
    """The options of `moseg synth` that decide what is rendered."""

    environments: tuple[str, ...] = tuple(CAMERAS)
    lightings: tuple[str, ...] = LIGHTINGS
    cameras: int = max(CAMERAS.values())  # at most; each environment has no more than in the paper
    scenes: int = 1  # versions of each environment, with seeds that count up from `seed`
    seed: int = 0
    frames: int = 1000
    fps: float = 25
    size: tuple[int, int] = (480, 320)
    people: int | None = None  # or as many as suit the environment
    maps: tuple[str, ...] = MAPS
    effects: tuple[str, ...] = ()
    props: int = 0  # people, bags and furniture that never move

    def __post_init__(self) -> None:
        lists = {"environments": tuple(CAMERAS), "lightings": LIGHTINGS, "maps": MAPS, "effects": EFFECTS}
        for kind, known in lists.items():
            names = getattr(self, kind)
            if unknown := [name for name in names if name not in known]:
                raise MosegError(f"{kind}: there is no {unknown[0]!r}; choose from {', '.join(known)}")
            # In one order and without repeats, the same choice is always the same settings.
            object.__setattr__(self, kind, tuple(name for name in known if name in names))
        if not (self.environments and self.lightings):
            raise MosegError("at least one environment and one lighting are needed")
        for name, value, least, most in (
            ("cameras", self.cameras, 1, max(CAMERAS.values())),
            ("scenes", self.scenes, 1, MOST_SCENES),
            ("seed", self.seed, 0, 2**32 - 1),
            ("frames", self.frames, 1, MOST_FRAMES),
            ("fps", self.fps, 1, 120),
            ("people", self.people or 0, 0, MOST_PEOPLE),
            ("props", self.props, 0, MOST_PROPS),
            *(("each side of size", side, SMALLEST, LARGEST) for side in self.size),
        ):
            if not least <= value <= most:
                raise MosegError(f"{name} must be from {least} to {most}, not {value}")
        if max(self.size) > LONGEST * min(self.size):
            raise MosegError(f"one side of size must be at most {LONGEST} times the other")

    def sequences(self) -> list["SequenceSpec"]:
        """Any first part of the list is spread over the environments."""
        seeds, cameras = range(self.seed, self.seed + self.scenes), range(1, self.cameras + 1)
        return [
            SequenceSpec(environment, lighting, seed, camera, self)
            for camera, seed, environment, lighting in itertools.product(
                cameras, seeds, self.environments, self.lightings
            )
            if camera <= CAMERAS[environment]
        ]


@dataclass(frozen=True)
class SequenceSpec:
    """One sequence: all that is needed to render it, on any machine."""

    environment: str
    lighting: str
    seed: int
    camera: int  # from 1
    settings: Settings

    @property
    def path(self) -> Path:
        """Its folder within the data set."""
        return Path(self.environment, f"{self.environment}-{self.lighting}-s{self.seed}-c{self.camera:02d}")


PRESETS = {"small": Settings(cameras=1, frames=50, fps=10), "paper": Settings()}
