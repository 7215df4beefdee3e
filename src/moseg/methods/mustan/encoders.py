"""The encoders, from timm. Each gives five feature maps, from 1/2 to 1/32 of the frame's size."""

import hashlib
from functools import cache
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import timm
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from moseg.errors import MosegError
from moseg.methods.hub import fetch

MOBILENET, RESNET = "timm/mobilenetv3_large_100.ra_in1k", "timm/resnet18.a1_in1k"
# The compact weights of moseg 0.1 fit this very file, and no other.
DIGEST = "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"
WIDTHS = (64, 64, 128, 256, 512)


class MobileNet(nn.ModuleList):
    """The first two thirds of MobileNetV3-Large, frozen, for BGR. Its last map is pooled for the fifth."""

    WIDTHS = (16, 24, 40, 112, 112)
    ENDS = (2, 4, 7, 12)  # of its stages, in blocks

    def __init__(self, pretrained: bool):
        source = {"file": fetch(MOBILENET, "model.safetensors")} if pretrained else None
        whole = timm.create_model(Path(MOBILENET).name, pretrained, pretrained_cfg_overlay=source).eval()
        whole.conv_stem.weight.data = whole.conv_stem.weight.data.flip(1)
        blocks = [nn.Sequential(whole.conv_stem, whole.bn1), *chain(*whole.blocks)]
        stages = [nn.Sequential(*blocks[start:end]) for start, end in pairwise((0, *self.ENDS))]
        super().__init__([*stages, nn.AvgPool2d(2)])
        fold_norms(self).requires_grad_(False)

    def forward(self, x: Tensor) -> list[Tensor]:
        """Return the five maps."""
        return [x := stage(x) for stage in self]


def resnet(channels: int = 3, pretrained: bool = True) -> nn.Module:
    """Return a ResNet-18. For more than three channels, timm repeats and scales ImageNet's first filters."""
    source: dict[str, Any] = {"pretrained_cfg_overlay": {"file": _imagenet()}} if pretrained else {}
    encoder: nn.Module = timm.create_model(
        Path(RESNET).name, pretrained, features_only=True, in_chans=channels, **source
    )
    return encoder


def frozen_resnet() -> nn.Module:
    """Return the encoder of moseg 0.1's compact networks: ImageNet's ResNet-18, with nothing to train."""
    encoder = fold_norms(resnet().eval()).requires_grad_(False)
    vars(encoder)["is_fetched"] = True
    return encoder


def shallow_resnet(channels: int, widths: tuple[int, ...]) -> nn.Module:
    """Return the CNet of moseg 0.1's compact MUSTAN1: an untrained ResNet with one block in each stage."""
    stem: dict[str, Any] = {"stem_type": "deep", "stem_width": widths[0] // 2}
    encoder: nn.Module = timm.create_model(
        "resnet18", features_only=True, in_chans=channels, layers=(1,) * 4, channels=widths[1:], **stem
    )
    return encoder


def fold_norms(network: nn.Module) -> nn.Module:
    """Fold each batch norm into the convolution before it, for a network that is done learning."""
    for module in list(network.modules()):
        for (first, conv), (second, norm) in pairwise(list(module.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(module, first, fuse_conv_bn_eval(conv, norm))
                setattr(module, second, getattr(norm, "act", nn.Identity()))  # timm's may hold the activation
    return network


@cache
def _imagenet() -> str:
    path = fetch(RESNET, "model.safetensors")
    if hashlib.sha256(path.read_bytes()).hexdigest() != DIGEST:
        raise MosegError(f"{path}: is not the encoder that moseg was made for; delete it, and try again")
    return str(path)
