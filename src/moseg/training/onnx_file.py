"""Writing a PyTorch module as ONNX."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn


def write_onnx(
    module: nn.Module,
    path: Path,
    inputs: dict[str, Tensor],
    outputs: Sequence[str],
    metadata: dict[str, str],
    **options: Any,
) -> None:
    """`inputs` has an example of each, by name. The `options` are those of `torch.onnx.export`."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module,
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=outputs,
            opset_version=18,
            verbose=False,
            **options,
        )
    assert program is not None
    graph = program.model.graph
    # The exporter notes source lines, and with them the paths of whoever trained.
    for part in (
        graph,
        *graph,
        *graph.inputs,
        *graph.initializers.values(),
        *(v for n in graph for v in n.outputs),
    ):
        part.metadata_props.clear()
    program.model.metadata_props.update(metadata)
    program.save(path, external_data=False)
