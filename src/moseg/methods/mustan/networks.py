"""MUSTAN1, MUSTAN2, U-Net and Attention U-Net."""

import copy
from collections.abc import Sequence
from typing import TypeAlias

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from moseg.methods.mustan import blocks, encoders
from moseg.methods.mustan.blocks import Laterals, NarrowResNet, UNetDecoder, contrasted, convolve
from moseg.methods.mustan.config import ModelConfig

COMPACT_WIDTHS = (8, 24, 40, 56, 64)
RELEASED_WIDTHS = (16, 32, 48, 64, 96)  # of moseg 0.1's compact networks
STATED_WIDTHS = (64, 128, 256, 512, 1024)  # the paper's, for MUSTAN1

Encoding: TypeAlias = list[Tensor]


class Network(nn.Module):
    """Works in two steps, so that frames which several windows share are encoded once."""

    def __init__(self, config: ModelConfig, pretrained: bool):
        super().__init__()
        self.config, self._pretrained = config, pretrained
        self.mean = nn.Buffer(torch.tensor([123.675, 116.28, 103.53]), persistent=False)  # ImageNet's
        self.deviation = nn.Buffer(torch.tensor([58.395, 57.12, 57.375]), persistent=False)

    def encode(self, frames: Tensor) -> Encoding:
        """Do the work that is the same for any place in a window. Frames are uint8 BGR, channels last."""
        if self.config.mobile:  # one scale for all channels is near enough, and far quicker
            return [frames.permute(0, 3, 1, 2).to(self.mean.dtype) / 58 - 2]
        return [((frames.flip(3) - self.mean) / self.deviation).permute(0, 3, 1, 2)]

    def decide(self, window: Sequence[Encoding]) -> Tensor:
        """Return the half-size logits of the window's first frame. Earlier ones follow, the latest first."""
        raise NotImplementedError

    def forward(self, frames: Tensor, windows: Tensor, shape: Sequence[int] | None = None) -> Tensor:
        """Return logits at the frames' shape or another. Each row of `windows` has indices into `frames`."""
        encoding = self.encode(frames)
        half = self.decide([[_take(x, indices) for x in encoding] for indices in windows.T])
        logits: Tensor = interpolate(half[:, None], shape or frames.shape[1:3], mode="bilinear")[:, 0]
        return logits

    def _widths(self, paper: tuple[int, ...]) -> tuple[int, ...]:
        if self.config.mobile:
            return COMPACT_WIDTHS
        return RELEASED_WIDTHS if self.config.compact else paper

    def _encoder(self, widths: tuple[int, ...], channels: int = 3) -> nn.Module:
        if self.config.compact and channels > 3:  # ImageNet's filters know nothing of change
            return (NarrowResNet if self.config.mobile else encoders.shallow_resnet)(channels, widths)
        if self.config.mobile:
            mobilenet = encoders.MobileNet(self._pretrained)
            return nn.Sequential(mobilenet, Laterals(mobilenet.WIDTHS, widths))
        resnet = (
            encoders.frozen_resnet() if self.config.compact else encoders.resnet(channels, self._pretrained)
        )
        return nn.Sequential(resnet, Laterals(encoders.WIDTHS, widths))


class UNet(Network):
    """The single-frame baseline, with or without attention gates."""

    def __init__(self, config: ModelConfig, pretrained: bool):
        super().__init__(config, pretrained)
        widths = self._widths(encoders.WIDTHS)
        self.encoder = self._encoder(widths)
        self.mixes = nn.ModuleList(convolve(width, width) for width in widths)
        self.decoder = UNetDecoder(widths, gated=config.method == "attention-unet")

    def decide(self, window: Sequence[Encoding]) -> Tensor:
        maps = self.encoder(window[0][0])
        logits: Tensor = self.decoder([mix(x) for mix, x in zip(self.mixes, maps, strict=True)])
        return logits


class Mustan1(Network):
    """One encoder sees the window, and guides another that sees the current frame."""

    def __init__(self, config: ModelConfig, pretrained: bool):
        super().__init__(config, pretrained)
        widths = self._widths(STATED_WIDTHS)
        self.cnet, self.fnet = self._encoder(widths, 3 * config.window), self._encoder(widths)
        self.frms = nn.ModuleList(
            map(blocks.SummedContext if config.without == "frm" else blocks.FRM, widths)
        )
        self.decoder = UNetDecoder(widths, gated=config.without != "rlim")

    def decide(self, window: Sequence[Encoding]) -> Tensor:
        frames = [frame for (frame,) in window]
        levels = zip(self.frms, self.cnet(contrasted(frames)), self.fnet(frames[0]), strict=True)
        logits: Tensor = self.decoder([frm(context, features) for frm, context, features in levels])
        return logits


class Mustan2(Network):
    """Each frame of the window is encoded, and their maps are fused at every scale."""

    def __init__(self, config: ModelConfig, pretrained: bool):
        super().__init__(config, pretrained)
        widths = self._widths(encoders.WIDTHS)
        self.encoders = nn.ModuleList([self._encoder(widths)])
        if not config.compact:  # they start alike, so that distances between their maps mean change
            self.encoders.extend(copy.deepcopy(self.encoders[0]) for _ in range(config.window - 1))
        self.fusions = nn.ModuleList(
            blocks.SummedWindow() if config.without == "fusion" else blocks.FusionBlock(width, config.window)
            for width in widths
        )
        self.decoder = UNetDecoder(widths, gated=config.without != "rlim")

    def encode(self, frames: Tensor) -> Encoding:
        encoding = super().encode(frames)
        return self.encoders[0](*encoding) if self.config.compact else encoding

    def decide(self, window: Sequence[Encoding]) -> Tensor:
        if not self.config.compact:
            window = [encoder(*frame) for encoder, frame in zip(self.encoders, window, strict=True)]
        levels = zip(self.fusions, zip(*window, strict=True), strict=True)
        logits: Tensor = self.decoder([fuse(maps) for fuse, maps in levels])
        return logits


NETWORKS = {"mustan1": Mustan1, "mustan2": Mustan2, "unet": UNet, "attention-unet": UNet}


def build(config: ModelConfig, pretrained: bool = True) -> Network:
    """Return an untrained network. With `pretrained`, its encoders start from ImageNet's weights."""
    network: Network = NETWORKS[config.method](config, pretrained)
    network.to(memory_format=torch.channels_last)
    return network


def _take(x: Tensor, indices: Tensor) -> Tensor:
    """Like `x[indices]`, but quick, since it keeps channels last."""
    return x.permute(0, 2, 3, 1).index_select(0, indices).permute(0, 3, 1, 2)
