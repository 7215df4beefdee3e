"""What a network is, apart from its weights."""

import math
from dataclasses import dataclass

from moseg.arrays import Size
from moseg.errors import MosegError
from moseg.methods.working import STRIDE, working_size

SINGLE_FRAME = ("unet", "attention-unet")
PAPER_FRAME = (480, 320)
LONGEST_WINDOW = 16
PARTS = {"mustan1": ("frm", "rlim"), "mustan2": ("fusion", "rlim")}  # that an ablation may leave out


@dataclass(frozen=True)
class ModelConfig:
    """All that is needed to build a network again. It is stored with the weights."""

    method: str
    compact: bool  # narrow, in place of the paper's size
    window: int  # frames, the current one included
    spacing: float  # seconds between them
    scale: float = 1.0  # of the size at which a compact network sees frames
    without: str | None = None  # one of `PARTS`
    mobile: bool = False  # its encoder is a MobileNet; files of moseg 0.1, which do not say, have ResNet-18

    def __post_init__(self) -> None:
        if self.method in SINGLE_FRAME and self.window != 1:
            raise MosegError(f"window: {self.method} sees one frame, not {self.window}")
        if self.method not in SINGLE_FRAME and not 2 <= self.window <= LONGEST_WINDOW:
            raise MosegError(f"window: must be from 2 to {LONGEST_WINDOW} frames, not {self.window}")
        if not 0 < self.spacing < math.inf:
            raise MosegError(f"spacing: must be above 0 seconds, not {self.spacing}")
        if not 0.5 <= self.scale <= 4:
            raise MosegError(f"scale: must be from 0.5 to 4, not {self.scale}")
        if self.without is not None and self.without not in (parts := PARTS.get(self.method, ())):
            raise MosegError(
                f"without {self.without!r}: {self.method} can do without {' or '.join(parts) or 'nothing'}"
            )

    @classmethod
    def new(cls, method: str, compact: bool, window: int, spacing: float) -> "ModelConfig":
        """Return that of a network which is yet to be trained."""
        return cls(method, compact, window, spacing, mobile=compact)

    def frame_size(self, size: Size) -> Size:
        """Return the size at which the network sees frames of the given size."""
        if not self.compact:
            return PAPER_FRAME
        width, height = (max(round(side * self.scale * 2 / 3 / STRIDE), 1) for side in working_size(size))
        return width * STRIDE, height * STRIDE
