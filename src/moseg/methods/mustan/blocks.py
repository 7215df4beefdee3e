"""The parts that the four networks are made of."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, relu


def project(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Sequential:
    """Return a convolution with batch normalisation."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs)
    )


def convolve(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    """Return a convolution with batch normalisation and a ReLU."""
    return project(inputs, outputs, kernel, stride).append(nn.ReLU(inplace=True))


def enlarge(x: Tensor) -> Tensor:
    """Double a map's height and width."""
    larger: Tensor = interpolate(x, scale_factor=2.0)
    return larger


def contrasted(window: Sequence[Tensor]) -> Tensor:
    """Stack the current map, and its distance from each earlier one."""
    now, *earlier = window
    return torch.cat([now, *((now - then).abs() for then in earlier)], 1)


class Residual(nn.Module):
    """A convolution with a shortcut around it."""

    def __init__(self, width: int):
        super().__init__()
        self.change = project(width, width, 3)

    def forward(self, x: Tensor) -> Tensor:
        """Return the map with the convolution's result added."""
        return relu(x + self.change(x), inplace=True)


class NarrowResNet(nn.ModuleList):
    """A compact MUSTAN1's CNet: ResNet-18's five stages, narrow and with half a block in each."""

    def __init__(self, channels: int, widths: Sequence[int]):
        stages = (convolve(a, b, stride=2).append(Residual(b)) for a, b in pairwise(widths))
        super().__init__([convolve(channels, widths[0], stride=2), *stages])

    def forward(self, x: Tensor) -> list[Tensor]:
        """Return five maps, from 1/2 to 1/32 of the frame's size."""
        return [x := stage(x) for stage in self]


class Laterals(nn.ModuleList):
    """Bring an encoder's maps to the network's widths."""

    def __init__(self, inputs: Sequence[int], widths: Sequence[int]):
        super().__init__(map(project, inputs, widths))

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        """Pass each scale's map through its own layer."""
        return [lateral(x) for lateral, x in zip(self, maps, strict=True)]


class Gate(nn.Module):
    """Attention U-Net's additive gate: a guide decides how much of the features passes."""

    def __init__(self, guide: int, features: int, weights: int):
        super().__init__()
        self.guide, self.features = project(guide, features), project(features, features)
        self.weigh = nn.Conv2d(features, weights, 1)

    def gate(self, projected_guide: Tensor, features: Tensor) -> Tensor:
        """Weight the features by an attention map made from them and the guide."""
        weights: Tensor = self.weigh(relu(projected_guide + self.features(features))).sigmoid()
        return features * weights


class FRM(Gate):
    """Feature Refinement Module: the window's context weighs each of the current frame's features."""

    def __init__(self, width: int):
        super().__init__(width, width, width)
        self.mix = convolve(width, width)

    def forward(self, context: Tensor, features: Tensor) -> Tensor:
        """Return the features, refined by the temporal context."""
        refined: Tensor = self.mix(self.gate(self.guide(context), features))
        return refined


class SummedContext(nn.Module):
    """Stands in for the FRM in an ablation: the context is added to the features, and weighs nothing."""

    def __init__(self, width: int):
        super().__init__()
        self.mix = convolve(width, width)

    def forward(self, context: Tensor, features: Tensor) -> Tensor:
        """Return the two maps, mixed."""
        mixed: Tensor = self.mix(context + features)
        return mixed


class RLIM(Gate):
    """Refine Localization Information Module: a coarse map weighs each place in a fine one."""

    def __init__(self, coarse: int, fine: int):
        super().__init__(coarse, fine, 1)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        """Return the fine map, gated by the coarse one."""
        return self.gate(enlarge(self.guide(coarse)), fine)


class FusionBlock(nn.Module):
    """Makes one map of those of a window's frames."""

    def __init__(self, width: int, window: int):
        super().__init__()
        self.narrow, self.mix = convolve(width * window, width, 1), convolve(width, width)

    def forward(self, window: Sequence[Tensor]) -> Tensor:
        """Fuse the maps of a window's frames into one."""
        fused: Tensor = self.mix(self.narrow(contrasted(window)))
        return fused


class SummedWindow(nn.Module):
    """Stands in for the fusion block in an ablation: its inputs are added up, with nothing to learn."""

    def forward(self, window: Sequence[Tensor]) -> Tensor:
        """Return the current map plus its distance from each earlier one."""
        now, *earlier = window
        return sum(((now - then).abs() for then in earlier), now)


class UNetDecoder(nn.Module):
    """Four blocks from the coarsest map up to the finest, and logits at half the frame's size."""

    def __init__(self, widths: Sequence[int], gated: bool = True):
        super().__init__()
        steps = list(pairwise(reversed(widths)))
        self.gates = nn.ModuleList(RLIM(coarse, fine) for coarse, fine in steps if gated)
        self.blocks = nn.ModuleList(convolve(coarse + fine, fine) for coarse, fine in steps)
        self.head = nn.Conv2d(widths[0], 1, 1)
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias, -2.5)  # most of a picture is background

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        """Take the maps from the finest to the coarsest, and return logits."""
        x, *skips = reversed(maps)
        for level, (block, skip) in enumerate(zip(self.blocks, skips, strict=True)):
            x = block(torch.cat([enlarge(x), self.gates[level](x, skip) if self.gates else skip], 1))
        logits: Tensor = self.head(x)[:, 0]
        return logits
