"""Runs an exported network on the CPU, through OpenVINO."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from moseg.arrays import Floats, Image, Size, size_of
from moseg.errors import MosegError
from moseg.methods.mustan.config import ModelConfig
from moseg.methods.openvino import compile_for_cpu, import_openvino, read_model
from moseg.threads import cores

FORMAT_KEY, FORMAT = "moseg_mustan", 1
NOW = "now"  # the graph's first input; the others are the maps of the earlier frames


def shipped(method: str) -> Path:
    """Return the path of the weights that come with the package."""
    return Path(__file__).with_name(f"{method}.onnx")


def is_exported(path: Path) -> bool:
    """Tell an ONNX file from a safetensors file, whose ninth byte opens its header, whatever its name."""
    if not path.is_file():
        raise MosegError(f"{path}: no such weights file")
    with path.open("rb") as file:
        return file.read(10)[8:] != b'{"'


def exported_config(path: Path, method: str) -> ModelConfig:
    """Check that an ONNX file holds this method's network, and return its configuration."""
    try:
        stored = json.loads(read_model(path.read_bytes()).get_rt_info(["framework", FORMAT_KEY]).astype(str))
        if (version := stored.pop("format")) != FORMAT:
            raise MosegError(f"{path}: has format {version}, which needs a newer moseg")
        config = ModelConfig(**stored)
    except (RuntimeError, ValueError, KeyError, TypeError):
        raise MosegError(
            f"{path}: damaged, or not the {method}.safetensors or {method}.onnx that moseg train writes"
        ) from None
    if config.method != method:
        raise MosegError(f"{path}: holds weights for {config.method}, not for {method}")
    return config


class Runner(ABC):
    """Runs a network on one stream. An earlier frame is encoded only when it takes a place in the window."""

    def __init__(self, config: ModelConfig):
        self.config = config
        self._held: dict[int, Image] = {}

    def __call__(self, now: Image, earlier: Sequence[Image]) -> Floats:
        """Return the half-size logits of `now`. The frames are at the network's size, the latest first."""
        for place, image in enumerate(earlier):
            if image is not self._held.get(place):
                self._hold(place, image)
                self._held[place] = image
        return self._decide(now)

    @abstractmethod
    def _hold(self, place: int, image: Image) -> None: ...

    @abstractmethod
    def _decide(self, now: Image) -> Floats: ...


class CpuRunner(Runner):
    """Runs an ONNX file at any size whose sides are multiples of 32, and compiles it once for each."""

    def __init__(self, content: bytes, config: ModelConfig, threads: int | None):
        super().__init__(config)
        self._content, self._threads = content, threads
        self._requests: dict[tuple[Size, bool], Any] = {}

    def _hold(self, place: int, image: Image) -> None:
        maps = self._run(image, encoding=True).output_tensors
        inputs = self._request(size_of(image), encoding=False).input_tensors
        for held, tensor in zip(inputs[1 + place * len(maps) :], maps, strict=False):
            held.data[...] = tensor.data

    def _decide(self, now: Image) -> Floats:
        logits: Floats = self._run(now, encoding=False).get_output_tensor().data[0].copy()
        return logits

    def _run(self, image: Image, encoding: bool) -> Any:
        request = self._request(size_of(image), encoding)
        request.get_tensor(NOW).data[0] = image
        request.infer(share_outputs=True)
        return request

    def _request(self, size: Size, encoding: bool) -> Any:
        if (size, encoding) not in self._requests:
            compiled = _compile(read_model(self._content), size, encoding, self._threads or cores())
            self._requests[size, encoding] = compiled.create_infer_request()
        return self._requests[size, encoding]

    def __reduce__(self) -> tuple[Any, ...]:
        return CpuRunner, (self._content, self.config, self._threads)


@lru_cache(16)
def _compile(model: Any, size: Size, encoding: bool, threads: int) -> Any:
    """Compile one part of the graph: that which gives a frame's maps, or that which gives its logits."""
    model, part = model.clone(), import_openvino().Model
    (logits, *maps), (now, *earlier) = model.get_results(), model.get_parameters()
    shapes = [[1, size[1], size[0], 3]]
    encoder = part(maps, [now]).clone()
    encoder.reshape(shapes[0])
    if encoding:
        return compile_for_cpu(encoder, threads)
    shapes += [list(output.shape) for output in encoder.outputs] * (len(earlier) // len(maps))
    decider = part([logits], [now, *earlier]).clone()
    decider.reshape(dict(enumerate(shapes)))
    return compile_for_cpu(decider, threads)
