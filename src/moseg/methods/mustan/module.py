"""MUSTAN as an ordinary PyTorch module."""

import os
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate

from moseg.arrays import Size
from moseg.errors import FrameError, MosegError
from moseg.methods.mustan import weights as stored
from moseg.methods.mustan.config import ModelConfig
from moseg.methods.mustan.networks import Network, build
from moseg.methods.mustan.runtime import shipped
from moseg.methods.tensors import fetched
from moseg.methods.working import STRIDE
from moseg.storage.files import atomic_write, check_file

METHODS = ("mustan1", "mustan2")
SIZES = ("compact", "paper")
SLACK = 0.5  # by which augmentation may take a value past 0 or 1


class Mustan(nn.Module):
    """MUSTAN1 or MUSTAN2. Make one with `pretrained` or `untrained`.

    Example:
        model = Mustan.pretrained("mustan2")
        clips = torch.rand(4, model.window, 3, 240, 320)  # RGB from 0 to 1, the oldest frame first
        masks = model(clips) > 0  # of each clip's last frame: 4 x 1 x 240 x 320
    """

    def __init__(self, network: Network, resize: bool = True):
        super().__init__()
        self.network, self.resize = network, resize

    @classmethod
    def pretrained(
        cls, method: str, weights: str | os.PathLike[str] | None = None, *, resize: bool = True
    ) -> Self:
        """Load the shipped weights, or a file from `save` or `moseg train`, in evaluation mode."""
        _check("method", method, METHODS)
        path = shipped(method) if weights is None else Path(weights)
        return cls(stored.read(path, method), resize).eval()

    @classmethod
    def untrained(
        cls,
        method: str,
        size: str = "compact",
        *,
        window: int = 3,
        spacing: float = 4.0,
        imagenet: bool = True,
        resize: bool = True,
    ) -> Self:
        """Make a network to train, `compact` or of the `paper`'s size. `imagenet` starts its encoders."""
        _check("method", method, METHODS)
        _check("size", size, SIZES)
        if size == "compact" and not imagenet:
            raise MosegError("imagenet: a compact network's encoder is frozen, so it needs those weights")
        return cls(
            build(ModelConfig.new(method, size == "compact", window, spacing), imagenet), resize
        ).train()

    @property
    def window(self) -> int:
        """The number of frames in a clip."""
        return self.network.config.window

    @property
    def spacing(self) -> float:
        """The seconds between a clip's frames that the weights are meant for."""
        return self.network.config.spacing

    def forward(self, clips: Tensor) -> Tensor:
        """Return the logits of each clip's last frame, as batch x 1 x height x width.

        `clips` is batch x time x 3 x height x width: RGB from 0 to 1, with the oldest frame first.
        """
        self._check_clips(clips)
        batch, _, _, height, width = clips.shape
        frames = clips.flatten(0, 1)
        if self.resize:
            frames = _shrink(frames, self.network.config.frame_size((width, height)))
        # The network takes BGR up to 255 with channels last, and the latest frame first.
        frames = (frames.permute(0, 2, 3, 1).flip(3) * 255).to(self.network.mean.dtype).contiguous()
        windows = torch.arange(batch * self.window, device=clips.device).view(batch, -1).flip(1)
        logits: Tensor = self.network(frames, windows, (height, width))[:, None]
        return logits

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the weights as a file for `pretrained` and for `--weights`."""
        path = Path(path)
        check_file(path, overwrite)
        copy, state = build(self.network.config, pretrained=False), self.network.state_dict()
        left_out = fetched(copy)
        for name, tensor in copy.state_dict().items():
            if name.startswith(left_out) and not torch.equal(tensor.to(state[name]), state[name]):
                raise MosegError(f"{path}: cannot hold a changed frozen encoder; save the state_dict instead")
        copy.load_state_dict(state)
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as scratch:
            stored.write(copy, scratch)

    def _check_clips(self, clips: Tensor) -> None:
        if not isinstance(clips, Tensor) or not clips.is_floating_point():
            found = clips.dtype if isinstance(clips, Tensor) else type(clips).__name__
            raise FrameError(f"clips: must be a float tensor from 0 to 1, not {found}")
        if clips.ndim != 5 or clips.shape[1:3] != (self.window, 3) or 0 in clips.shape:
            raise FrameError(
                f"clips: must have the shape (batch, {self.window} frames, 3 channels, height, width), "
                f"not {tuple(clips.shape)}"
            )
        height, width = clips.shape[3:]
        if width == 3:
            raise FrameError(f"clips: channels must come before height and width, not {tuple(clips.shape)}")
        if not self.resize and (height % STRIDE or width % STRIDE):
            raise FrameError(
                f"clips: without resize, height and width must be multiples of {STRIDE}, "
                f"not {height} and {width}"
            )
        if not torch.compiler.is_compiling():  # a compiled graph cannot depend on the values
            least, most = map(float, clips.detach().aminmax())
            if not -SLACK <= least <= most <= 1 + SLACK:
                raise FrameError(f"clips: must be from 0 to 1, not from {least:.3g} to {most:.3g}")


def _check(name: str, value: str, known: tuple[str, ...]) -> None:
    if value not in known:
        raise MosegError(f"{name} {value!r}: unknown; choose from {', '.join(known)}")


def _shrink(frames: Tensor, size: Size) -> Tensor:
    """Filter as `working.shrink` does, so that the network sees what it sees under `--method`."""
    width, height = size
    while frames.shape[3] > 1.5 * width and frames.shape[2] > 1.5 * height:
        frames = avg_pool2d(frames, 2)
    shrunk: Tensor = interpolate(frames, (height, width), mode="bilinear")
    return shrunk
