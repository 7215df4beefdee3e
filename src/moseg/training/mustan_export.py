"""From a trained MUSTAN or U-Net to the ONNX file that the core runs."""

import copy
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from moseg.methods.mustan.networks import Network
from moseg.methods.mustan.runtime import FORMAT, FORMAT_KEY, NOW
from moseg.methods.mustan.weights import HALF
from moseg.methods.working import STRIDE
from moseg.training.onnx_file import write_onnx


class _StreamingStep(nn.Module):
    """From a frame and the earlier frames' maps to its logits and its own maps."""

    def __init__(self, network: Network):
        super().__init__()
        self.network = network

    def forward(self, now: Tensor, *earlier: Tensor) -> list[Tensor]:
        maps = self.network.encode(now)
        window = [maps, *(list(earlier[at : at + len(maps)]) for at in range(0, len(earlier), len(maps)))]
        return [self.network.decide(window), *maps]


def export(network: Network, path: Path) -> None:
    """Write the network as ONNX. Its batch norms stay apart, so PyTorch can read it back and train on."""
    step, config = _StreamingStep(copy.deepcopy(network)).cpu().eval(), network.config
    # No step depends on the size, so OpenVINO can change it; to leave it open takes far longer to export.
    now = torch.zeros(1, 2 * STRIDE, 3 * STRIDE, 3, dtype=torch.uint8)
    maps = {f"map{level}": x.detach() for level, x in enumerate(step.network.encode(now))}
    earlier = {
        f"earlier{place}_{name}": x.clone() for place in range(1, config.window) for name, x in maps.items()
    }
    metadata = {FORMAT_KEY: json.dumps({"format": FORMAT, **asdict(config)})}
    write_onnx(step, path, {NOW: now, **earlier}, ["logits", *maps], metadata, optimize=False)
    _halve_filters(path)


def _halve_filters(path: Path) -> None:
    """Store the convolutions' weights in 16 bits. They are still computed with in 32."""
    model = onnx.load(path, "protobuf")
    for array in model.graph.initializer:
        if len(array.dims) == 4:
            name, values = array.name, onnx.numpy_helper.to_array(array)
            array.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), name + HALF))
            model.graph.node.insert(
                0, onnx.helper.make_node("Cast", [array.name], [name], to=onnx.TensorProto.FLOAT)
            )
    del model.graph.value_info[:]
    onnx.save(model, path, "protobuf")
