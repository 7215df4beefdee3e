"""Reading and writing a network in PyTorch."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import onnx
import torch

from moseg.methods import tensors
from moseg.methods.mustan.config import ModelConfig
from moseg.methods.mustan.networks import Network, build
from moseg.methods.mustan.runtime import exported_config, is_exported

HALF = ".half"  # ends the name of an array that an ONNX file holds in 16 bits


def write(network: Network, path: Path) -> None:
    """Save a network's weights with its configuration."""
    tensors.write(path, network, asdict(network.config))


def read(path: Path, method: str, **changes: Any) -> Network:
    """Load either kind of file. `changes` to its configuration must not alter the network's shape."""
    if is_exported(path):
        network = build(replace(exported_config(path, method), **changes), pretrained=False)
        arrays = {
            array.name.removesuffix(HALF): array
            for array in onnx.load_model_from_string(path.read_bytes()).graph.initializer
        }
        for name, tensor in network.state_dict(prefix="network.").items():
            if tensor.is_floating_point():  # all but batch norm's counts
                tensor.copy_(torch.tensor(onnx.numpy_helper.to_array(arrays[name])))
        return network
    return tensors.read(path, method, lambda config: build(ModelConfig(**config | changes), pretrained=False))
