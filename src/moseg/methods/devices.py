"""Where PyTorch runs."""

import torch

from moseg.errors import MosegError


def torch_device(name: str | None) -> torch.device:
    """Left to itself, it takes a GPU where there is one."""
    if name == "cuda" and not torch.cuda.is_available():
        raise MosegError("device cuda: PyTorch finds no GPU here")
    return torch.device("cuda" if name in (None, "cuda") and torch.cuda.is_available() else "cpu")
