"""Where PyTorch runs."""

import os
import re

import torch

from moseg.errors import MosegError
from moseg.threads import WORKER_NUMBER


def torch_device(name: str | None) -> torch.device:
    """Left to itself, it takes a GPU where there is one that it can use. Workers take them in turn."""
    if name not in (None, "cuda"):
        return torch.device("cpu")
    present = range(torch.cuda.device_count() if torch.cuda.is_available() else 0)
    if usable := [index for index in present if _has_kernels(index)]:
        return torch.device("cuda", usable[int(os.environ.get(WORKER_NUMBER, 0)) % len(usable)])
    if name is None:
        return torch.device("cpu")
    if present:
        card = torch.cuda.get_device_name(0)
        raise MosegError(f"device cuda: PyTorch {torch.__version__} was not built for the {card}")
    raise MosegError("device cuda: PyTorch finds no GPU here")


def _has_kernels(index: int) -> bool:
    """Machine code (sm) runs on later cards of its own generation, and PTX (compute) on any later card."""
    card = torch.cuda.get_device_capability(index)
    builds = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    return not builds or any(  # a build for AMD's cards lists neither
        (int(major), int(minor)) <= card and (kind == "compute" or int(major) == card[0])
        for kind, major, minor in builds
    )
