"""Runs a network in PyTorch: on a GPU, or from a file that was not exported."""

from pathlib import Path

import torch

from moseg.arrays import Floats, Image
from moseg.methods.devices import torch_device
from moseg.methods.mustan import weights
from moseg.methods.mustan.encoders import fold_norms
from moseg.methods.mustan.networks import Encoding
from moseg.methods.mustan.runtime import Runner


class TorchRunner(Runner):
    """Runs weights of any size and format."""

    def __init__(self, path: Path, method: str, device: str | None):
        network = weights.read(path, method)
        super().__init__(network.config)
        self._device = torch_device(device)
        self._network = network.eval().to(self._device)
        fold_norms(network)
        self._earlier: dict[int, Encoding] = {}

    @torch.inference_mode()
    def _encode(self, image: Image) -> Encoding:
        return self._network.encode(torch.from_numpy(image)[None].to(self._device))

    def _hold(self, place: int, image: Image) -> None:
        self._earlier[place] = self._encode(image)

    @torch.inference_mode()
    def _decide(self, now: Image) -> Floats:
        return self._network.decide([self._encode(now), *self._earlier.values()])[0].cpu().numpy()
