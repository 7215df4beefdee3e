"""OpenVINO, imported so that it sends no telemetry."""

import sys
from functools import lru_cache
from typing import Any


def import_openvino() -> Any:
    """Return the module."""
    # Importing OpenVINO imports its model converter, which sends a usage event. It does without the
    # converter if that import fails, so make it fail, for this import only.
    converter = "openvino.tools.ovc"
    hide = converter not in sys.modules
    if hide:
        sys.modules[converter] = None  # type: ignore[assignment]
    try:
        import openvino  # type: ignore[import-untyped]
    finally:
        if hide:
            del sys.modules[converter]
    return openvino


@lru_cache(1)
def core() -> Any:
    """Return the one `openvino.Core` of this process."""
    return import_openvino().Core()


@lru_cache(8)
def read_model(content: bytes) -> Any:
    """Return the model in an ONNX file's bytes. It is shared, so clone it before any change."""
    return core().read_model(content)


def compile_for_cpu(model: Any, threads: int) -> Any:
    """Left alone, OpenVINO picks bfloat16 on some CPUs and pins the calling thread to a core."""
    return core().compile_model(
        model,
        "CPU",
        {"INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False, "INFERENCE_NUM_THREADS": threads},
    )
