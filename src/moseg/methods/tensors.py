"""Networks as safetensors files, which run no code when they are loaded. Reading arrays needs no PyTorch."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from safetensors import SafetensorError, safe_open

from moseg.errors import MosegError
from moseg.methods.base import State

if TYPE_CHECKING:
    from torch import Tensor, nn

Net = TypeVar("Net", bound="nn.Module")

FORMAT_KEY, FORMAT = "moseg", 1
LATER_FORMATS = {"graphimos": 2}  # such a method also reads the earlier ones


def write(path: Path, network: "nn.Module", config: dict[str, Any]) -> None:
    """`config` names the method, and holds all that is needed to build the network again."""
    from safetensors.torch import save

    tensors = {name: tensor.cpu().contiguous() for name, tensor in _own(network).items()}
    version = LATER_FORMATS.get(config["method"], FORMAT)
    path.write_bytes(save(tensors, {FORMAT_KEY: json.dumps({"format": version, **config})}))


@contextmanager
def opened(path: Path, method: str) -> Iterator[tuple[dict[str, Any], State]]:
    """Give a method's stored configuration and arrays. If the block fails on them, the file is damaged."""
    if not path.is_file():
        raise MosegError(f"{path}: no such weights file")
    try:
        with safe_open(path, "np") as file:
            config = json.loads((file.metadata() or {})[FORMAT_KEY])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if (version := config.pop("format")) > LATER_FORMATS.get(config["method"], FORMAT):
            raise MosegError(f"{path}: has format {version}, which needs a newer moseg")
        if config["method"] != method:
            raise MosegError(f"{path}: holds weights for {config['method']}, not for {method}")
        yield config, arrays
    except (SafetensorError, ValueError, KeyError, TypeError, AttributeError):
        raise MosegError(
            f"{path}: damaged, or not the {method}.safetensors that moseg train writes"
        ) from None


def check(arrays: State, shapes: Mapping[str, tuple[int, ...]]) -> None:
    """Raise `ValueError` unless the arrays are finite, and have just these names and shapes."""
    if shapes != {name: array.shape for name, array in arrays.items() if np.isfinite(array).all()}:
        raise ValueError("other arrays")


def read(path: Path, method: str, build: Callable[[dict[str, Any]], Net]) -> Net:
    """Load a method's network. `build` makes it from the stored configuration."""
    import torch

    with opened(path, method) as (config, arrays):
        network = build(config)
        check(arrays, {name: tensor.shape for name, tensor in _own(network).items()})
    network.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()}, strict=False)
    return network


def fetched(network: "nn.Module") -> tuple[str, ...]:
    """Return how the names begin in each layer marked `is_fetched`: it is loaded by name, not from a file."""
    return tuple(f"{name}." for name, layer in network.named_modules() if hasattr(layer, "is_fetched"))


def _own(network: "nn.Module") -> dict[str, "Tensor"]:
    left_out = fetched(network)
    return {name: tensor for name, tensor in network.state_dict().items() if not name.startswith(left_out)}
