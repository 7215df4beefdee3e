"""From a trained scene network to the ONNX files that `moseg segment` runs."""

import copy
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_weights

from moseg.methods.scene.grid import CELL
from moseg.methods.scene.network import CEILING, Conv, Rounding, SceneNetwork
from moseg.methods.scene.runtime import FORMAT, FORMAT_KEY, INPUTS
from moseg.methods.working import STRIDE
from moseg.training.onnx_file import write_onnx

# Weights get 7 bits. Without VNNI, x86 adds two byte products in 16 bits: 2 * 255 * 63 fits, 127 would not.
LARGEST_WEIGHT = 63


def export(network: SceneNetwork, path: Path, *, quantised: bool) -> None:
    """Write the network as ONNX, in 8 bits if `quantised`."""
    network = copy.deepcopy(network).cpu().eval()
    if quantised:
        _quantise(network)
    frames = [torch.zeros(1, 4 * STRIDE, 6 * STRIDE, 3, dtype=torch.uint8) for _ in range(3)]
    spread = torch.zeros(1, 4 * STRIDE // CELL, 6 * STRIDE // CELL)
    inputs = dict(zip(INPUTS, (*frames, spread), strict=True))
    any_size = [{1: torch.export.Dim.DYNAMIC, 2: torch.export.Dim.DYNAMIC}] * len(INPUTS)
    write_onnx(network, path, inputs, ["foreground", "ghost"], {FORMAT_KEY: FORMAT}, dynamic_shapes=any_size)


def _quantise(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, Conv):
            setattr(module, name, _ByteConv(child))
        elif isinstance(child, Rounding):
            setattr(module, name, _Bytes(child.top))
        elif isinstance(child, nn.Conv2d):
            setattr(module, name, _ByteFilters(child.weight, child.bias, (1, 1), (0, 0)))
        else:
            _quantise(child)


def _operator(name: str, inputs: list[Tensor], dtype: torch.dtype) -> Tensor:
    return torch.onnx.ops.symbolic(name, inputs, {"axis": 0}, dtype=dtype, shape=inputs[0].shape, version=18)


class _Bytes(nn.Module):
    def __init__(self, top: float):
        super().__init__()
        self.step = nn.Buffer(torch.tensor(top / 255))
        self.zero = nn.Buffer(torch.tensor(0, dtype=torch.uint8))

    def forward(self, x: Tensor) -> Tensor:
        x = _operator("QuantizeLinear", [x, self.step, self.zero], torch.uint8)
        return _operator("DequantizeLinear", [x, self.step, self.zero], torch.float32)


class _ByteFilters(nn.Module):
    def __init__(
        self, filters: Tensor, bias: Tensor | None, stride: tuple[int, int], padding: tuple[int, int]
    ):
        super().__init__()
        assert bias is not None
        self.stride, self.padding = stride, padding
        self.step = nn.Buffer(filters.detach().abs().amax((1, 2, 3)).clamp(min=1e-9) / LARGEST_WEIGHT)
        self.filters = nn.Buffer((filters / self.step.view(-1, 1, 1, 1)).round().to(torch.int8).contiguous())
        self.bias = nn.Buffer(bias.detach())

    def forward(self, x: Tensor) -> Tensor:
        filters = _operator("DequantizeLinear", [self.filters, self.step], torch.float32)
        return functional.conv2d(x, filters, self.bias, self.stride, self.padding)


class _ByteConv(nn.Module):
    def __init__(self, conv: Conv):
        super().__init__()
        norm = conv.norm
        assert norm.running_mean is not None and norm.running_var is not None
        filters, bias = fuse_conv_bn_weights(
            conv.filters(), None, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
        )
        self.conv, self.round = _ByteFilters(filters, bias, conv.stride, conv.padding), _Bytes(CEILING)

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        x = self.conv(x)
        rounded: Tensor = self.round(x if residual is None else x + residual)  # rounding also clips
        return rounded
