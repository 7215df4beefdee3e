"""Running the networks on a stream of frames."""

import math

import numpy as np

from moseg.arrays import Image, Mask, Size, size_of
from moseg.errors import needs_extra
from moseg.methods.base import Method, MethodSettings, State
from moseg.methods.logits import Logits, to_levels
from moseg.methods.mustan.aligned_window import AlignedWindow
from moseg.methods.mustan.runtime import CpuRunner, Runner, exported_config, is_exported, shipped
from moseg.methods.plate import RunningBackground, checked
from moseg.methods.working import is_blank, shrink
from moseg.video import Source
from moseg.video.source import DEFAULT_FPS

NOTHING = -20.0  # the logit where no frame differs; a network may still mark what looks like a person


def _load(method: str, settings: MethodSettings) -> Runner:
    path = settings.weights or shipped(method)
    exported = is_exported(path)
    if exported and settings.device in (None, "cpu"):
        return CpuRunner(path.read_bytes(), exported_config(path, method), settings.threads)
    with needs_extra(f"device {settings.device}" if exported else str(path), "mustan"):
        from moseg.methods.mustan.torch_runner import TorchRunner

        return TorchRunner(path, method, settings.device)


class _Windowed(Method):
    takes: tuple[str, ...] = ("weights", "absorb", "device")

    def __init__(self, settings: MethodSettings):
        super().__init__(settings)
        self._runner = _load(self.name, settings)
        self._config = config = self._runner.config
        self._gaps = max(config.window - 1, 1)
        self._spacing = config.spacing if settings.absorb is None else settings.absorb / self._gaps

    def start(self, image: Image) -> None:
        self._size = size_of(image)
        self._working = self._config.frame_size(self._size)
        self._window = AlignedWindow(self._config.window, shrink(image, self._working))
        self._plate = RunningBackground(image)
        self._time = -math.inf

    def bootstrap(self, source: Source, first: Image) -> None:
        """The first frames have no past, so frames from well after them stand in for it."""
        self.start(first)
        pairs = source.sample(2 * self._gaps + 1, 2 * self._gaps * self._spacing, 0)
        self._window.stand_in([shrink(picture.image, self._working) for _, picture in pairs][::-1])

    def skip(self, image: Image, time: float) -> None:
        if not is_blank(now := shrink(image, self._working)):
            self._window.follow(now, time)
            if self._window.is_due(time, self._spacing):
                self._window.keep(now, time, self._spacing)

    def apply(self, image: Image, time: float, rate: float | None) -> Mask:
        interval, self._time = time - self._time if self._time > -math.inf else 1 / DEFAULT_FPS, time
        spacing = interval / rate / self._gaps if rate else self._spacing
        now, window = shrink(image, self._working), self._window
        if is_blank(now):
            self.logits = Logits.empty(self._size)
            return self.logits.mask()
        window.follow(now, time)
        # A frozen scene does not age.
        earlier = window.earlier(now, window.latest if rate == 0 else time, spacing)
        if earlier and all(np.array_equal(now, frame) for frame in earlier):  # as at a live start
            logits = np.full(now[::2, ::2, 0].shape, NOTHING, np.float32)
        else:
            logits = self._runner(now, earlier)
        window.note_foreground(logits)
        self.logits = Logits(to_levels(logits), self._size)
        mask = self.logits.mask()
        if rate != 0 and window.is_due(time, spacing):
            window.keep(now, time, spacing)
            self._plate.add(image, mask)
        return mask

    def camera_moves(self) -> bool:
        return self._window.moving(self._time)

    def background(self) -> Image:
        return self._plate.image()

    def state(self) -> State:
        times, frames = zip(*self._window.aligned(), strict=True)
        return {"plate": self.background(), "times": np.array(times), "frames": np.array(frames)}

    def restore(self, state: State, size: Size) -> None:
        self.start(checked(state["plate"], size))
        if (frames := state["frames"]).shape[3:] != (3,) or not frames.size:
            raise ValueError("wrong size")
        self._window.restore(state["times"].tolist(), [shrink(frame, self._working) for frame in frames])


class Mustan1Method(_Windowed):
    """MUSTAN1 as a method."""

    name = "mustan1"


class Mustan2Method(_Windowed):
    """MUSTAN2 as a method."""

    name = "mustan2"


class UNetMethod(_Windowed):
    """The U-Net baseline as a method. It sees one frame."""

    name, takes = "unet", ("weights", "device")


class AttentionUNetMethod(_Windowed):
    """The Attention U-Net baseline as a method. It sees one frame."""

    name, takes = "attention-unet", ("weights", "device")
