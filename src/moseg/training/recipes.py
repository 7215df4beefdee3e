"""What to train and how. Nothing here needs PyTorch, so a mistake is reported at once."""

from dataclasses import dataclass, replace
from typing import Any

from moseg.errors import MosegError
from moseg.methods.mustan.config import SINGLE_FRAME, ModelConfig

WINDOWED = ("mustan1", "mustan2", *SINGLE_FRAME)
PRESETS = ("default", "tune", "paper")
WINDOW, SPACING = 3, 4.0
SHAPING = {"window", "spacing", "scale", "without"}  # the options that go into a network's configuration


@dataclass(frozen=True)
class Recipe:
    """All that decides the result of a run, apart from the data. None is for what does not apply."""

    steps: int | None
    batch: int
    rate: float
    seed: int = 0
    method: str = "scene"
    preset: str = "default"
    epochs: int | None = None  # in place of `steps`
    frames: int | None = None  # taken from each video
    aside: float = 0.0  # the share of them that is only scored
    composites: float = 0.75  # their share of a batch, where there are videos too
    window: int | None = None
    spacing: float | None = None
    scale: float | None = None
    without: str | None = None

    @classmethod
    def of(cls, method: str = "scene", preset: str = "default", **given: Any) -> "Recipe":
        """Return a preset, with the values in `given` that are not None."""
        if method not in ("scene", *WINDOWED):
            raise MosegError(
                f"method {method!r}: cannot be trained; choose from scene, graphimos, {', '.join(WINDOWED)}"
            )
        if preset not in PRESETS:
            raise MosegError(f"preset {preset!r}: unknown; choose from {', '.join(PRESETS)}")
        given = {name: value for name, value in given.items() if value is not None}
        if {"steps", "epochs"} <= given.keys():
            raise MosegError("--steps: cannot be given with --epochs")
        if {"steps", "epochs"} & given.keys():
            given = {"steps": None, "epochs": None} | given
        if method == "scene":
            if preset == "paper" or given.keys() & SHAPING:
                raise MosegError("scene: has no paper preset, --window, --spacing, --scale or --without")
            usual = Recipe(300, 8, 3e-4, aside=0.2) if preset == "tune" else Recipe(25000, 16, 4e-3)
        elif preset == "paper":
            usual = Recipe(None, 8, 1e-4, epochs=40, frames=200, aside=0.1, composites=0.5)
        else:
            usual = Recipe(300, 4, 1e-3, aside=0.2) if preset == "tune" else Recipe(3000, 4, 8e-3)
        recipe = replace(usual, method=method, preset=preset, **given)
        if not (0 <= recipe.aside < 1 and 0 < recipe.composites < 1):
            raise MosegError("--aside and --composites: must be shares below 1, such as 0.2")
        if recipe.batch < 2:
            raise MosegError("--batch: must be at least 2")
        if method != "scene":
            recipe.config()
        return recipe

    def config(self) -> ModelConfig:
        """Return the configuration of a new network."""
        window = 1 if self.method in SINGLE_FRAME else WINDOW
        usual = ModelConfig.new(self.method, self.preset != "paper", window, SPACING)
        return replace(usual, **self.config_changes())

    def config_changes(self) -> dict[str, Any]:
        """Return the parts of the configuration that the user has set."""
        return {name: value for name in SHAPING if (value := getattr(self, name)) is not None}
