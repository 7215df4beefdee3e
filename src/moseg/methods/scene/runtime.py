"""Runs an exported scene network on the CPU, through OpenVINO."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from moseg.arrays import Floats, Image, Size, size_of
from moseg.errors import MosegError
from moseg.methods.openvino import compile_for_cpu, read_model
from moseg.methods.scene.grid import CELL
from moseg.threads import cores

DEFAULT_WEIGHTS = Path(__file__).with_name("scene.onnx")
FORMAT_KEY, FORMAT = "moseg_scene_format", "1"


class NetworkInputs(NamedTuple):
    """What the network is shown, at the working size."""

    now: Image
    before: Image  # an earlier frame, aligned to this one
    background: Image
    spread: Floats  # for each cell


class Prediction(NamedTuple):
    """What the network answers."""

    foreground: Floats  # logits, at half the working size
    ghost: Floats  # logits of "the background image holds an object here", one for each cell


INPUTS = NetworkInputs._fields
Predictor: TypeAlias = Callable[[Image, Image, Image, Floats], Prediction]


class Weights:
    """A checked network file."""

    def __init__(self, path: Path = DEFAULT_WEIGHTS):
        if not path.is_file():
            raise MosegError(f"{path}: no such weights file")
        try:
            self._content = path.read_bytes()
            version = self.model.get_rt_info(["framework", FORMAT_KEY]).astype(str)
        except RuntimeError:
            raise MosegError(f"{path}: damaged, or not the scene.onnx that moseg train writes") from None
        if version != FORMAT:
            raise MosegError(f"{path}: has format {version}, which needs a newer moseg")

    @property
    def model(self) -> Any:
        """OpenVINO's model. It is not kept here, as it cannot be pickled."""
        return read_model(self._content)


class CpuNetwork:
    """Runs the network at any size whose sides are multiples of 32, and compiles it once for each."""

    def __init__(self, weights: Weights, threads: int | None = None):
        self._weights, self._threads = weights, threads
        self._requests: dict[Size, tuple[Any, list[Floats], list[Floats]]] = {}

    def __call__(self, now: Image, before: Image, background: Image, spread: Floats) -> Prediction:
        size = size_of(now)
        if size not in self._requests:
            request = _compile(self._weights.model, size, self._threads or cores()).create_infer_request()
            inputs = [request.get_tensor(name).data[0] for name in INPUTS]
            self._requests[size] = request, inputs, [tensor.data[0] for tensor in request.output_tensors]
        request, inputs, outputs = self._requests[size]
        for buffer, value in zip(inputs, (now, before, background, spread), strict=True):
            buffer[...] = value
        request.infer(share_outputs=True)
        return Prediction(outputs[0].copy(), outputs[1].copy())

    def __reduce__(self) -> tuple[Any, ...]:
        return CpuNetwork, (self._weights, self._threads)


@lru_cache(16)
def _compile(model: Any, size: Size, threads: int) -> Any:
    width, height = size
    model = model.clone()
    shapes = [[1, height, width, 3]] * 3 + [[1, height // CELL, width // CELL]]
    model.reshape(dict(zip(INPUTS, shapes, strict=True)))
    return compile_for_cpu(model, threads)
