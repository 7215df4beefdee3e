"""DETR with a ResNet-50 (Carion et al., 2020), for small square images on the CPU.

The graph is built in OpenVINO from the published weights. It needs no PyTorch, whose import alone takes
longer than labelling a short video.
"""

import json
from typing import Any, NamedTuple

import numpy as np
from safetensors.numpy import load_file

from moseg.arrays import Floats, Image
from moseg.methods.hub import fetch_model
from moseg.methods.openvino import core, import_openvino
from moseg.threads import shared

REPOSITORY = "facebook/detr-resnet-50"
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's
BLOCKS = (3, 4, 6, 3)  # in the ResNet's stages
STRIDE = 32
LAYERS, HEADS, WIDTH = 6, 8, 256  # of the transformer
EPSILON = 1e-5


class Detections(NamedTuple):
    """A row for each of DETR's 100 queries."""

    xyxy: Floats  # in shares of the image's side
    chances: Floats  # a column for each of `Detr.names`; what a row lacks of 1 is the chance of no object


class Detr:
    """The detector, for BGR images of `side` x `side` pixels. Use each instance from one thread at a time."""

    def __init__(self, side: int, threads: int):
        labels = json.loads((fetch_model(REPOSITORY) / "config.json").read_bytes())["id2label"]
        self.names: list[str] = [labels[str(number)] for number in range(len(labels))]
        self._request = _compile(side, threads).create_infer_request()

    def __call__(self, image: Image) -> Detections:
        pixels = (image[..., ::-1] / np.float32(255) - np.array(MEAN, np.float32)) / np.array(
            DEVIATION, np.float32
        )
        boxes, chances = self._request.infer(
            [np.ascontiguousarray(pixels.transpose(2, 0, 1)[None])]
        ).to_tuple()
        centres, sizes = boxes[:, :2], boxes[:, 2:]
        return Detections(np.hstack([centres - sizes / 2, centres + sizes / 2]), chances[:, :-1])


@shared
def _compile(side: int, threads: int) -> Any:
    model = _Graph(load_file(fetch_model(REPOSITORY) / "model.safetensors")).build(side)
    # Left alone, OpenVINO takes float16 on ARM, whose range is too short to trust.
    preferred = core().get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name()
    precision = "bf16" if preferred == "bf16" else "f32"
    options = {"INFERENCE_PRECISION_HINT": precision, "ENABLE_CPU_PINNING": False}
    return core().compile_model(model, "CPU", options | {"INFERENCE_NUM_THREADS": threads})


class _Graph:
    """Makes DETR's layers, each from the weights under a name."""

    def __init__(self, weights: dict[str, Floats]):
        self._weights = weights
        self._ops = import_openvino().opset13
        self._constant = import_openvino().op.Constant  # the opset's own goes through a Python list

    def build(self, side: int) -> Any:
        ops = self._ops
        pixels = ops.parameter([1, 3, side, side], np.float32)
        features = ops.transpose(ops.reshape(self._resnet(pixels), [2048, -1], False), [1, 0])
        memory = self._linear(features, "model.input_projection")
        places = ops.constant(_sine_positions(side // STRIDE))
        for layer in range(LAYERS):
            name = f"model.encoder.layers.{layer}"
            memory = self._attend(memory, places, memory, places, f"{name}.self_attn")
            memory = self._feed_forward(memory, name)
        embeddings = self._weights["model.query_position_embeddings.weight"]
        queries, state = ops.constant(embeddings), ops.constant(np.zeros_like(embeddings))
        for layer in range(LAYERS):
            name = f"model.decoder.layers.{layer}"
            state = self._attend(state, queries, state, queries, f"{name}.self_attn")
            state = self._attend(state, queries, memory, places, f"{name}.encoder_attn")
            state = self._feed_forward(state, name)
        boxes = state = self._norm(state, "model.decoder.layernorm")
        for layer, activation in enumerate((ops.relu, ops.relu, ops.sigmoid)):
            boxes = activation(self._linear(boxes, f"bbox_predictor.layers.{layer}"))
        chances = ops.softmax(self._linear(state, "class_labels_classifier"), 1)
        return import_openvino().Model([boxes, chances], [pixels])

    def _resnet(self, x: Any) -> Any:
        ops, root = self._ops, "model.backbone.conv_encoder.model"
        x = ops.relu(self._conv(x, f"{root}.conv1", f"{root}.bn1", 2))
        x = ops.max_pool(x, [2, 2], [1, 1], [1, 1], [1, 1], [3, 3]).output(0)
        for stage, blocks in enumerate(BLOCKS, 1):
            for block in range(blocks):
                name, stride = f"{root}.layer{stage}.{block}", 2 if stage > 1 and not block else 1
                y = ops.relu(self._conv(x, f"{name}.conv1", f"{name}.bn1"))
                y = ops.relu(self._conv(y, f"{name}.conv2", f"{name}.bn2", stride))
                if not block:
                    x = self._conv(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
                x = ops.relu(ops.add(x, self._conv(y, f"{name}.conv3", f"{name}.bn3")))
        return x

    def _conv(self, x: Any, name: str, norm: str, stride: int = 1) -> Any:
        """A convolution, with the batch norm that follows folded into it."""
        gain, bias, mean, variance = (
            self._weights[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")
        )
        gain = gain / np.sqrt(variance + EPSILON)
        filters = self._weights[f"{name}.weight"] * gain[:, None, None, None]
        padding = [filters.shape[-1] // 2] * 2
        x = self._ops.convolution(x, self._constant(filters), [stride] * 2, padding, padding, [1, 1])
        return self._ops.add(x, (bias - mean * gain)[None, :, None, None])

    def _linear(self, x: Any, name: str) -> Any:
        weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        product = self._ops.matmul(x, self._constant(weight.reshape(len(bias), -1)), False, True)
        return self._ops.add(product, bias)

    def _norm(self, x: Any, name: str) -> Any:
        x = self._ops.mvn(x, [1], True, EPSILON, "inside_sqrt")
        gain, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return self._ops.add(self._ops.multiply(x, gain), bias)

    def _attend(self, x: Any, x_places: Any, source: Any, source_places: Any, name: str) -> Any:
        ops = self._ops

        def heads(rows: Any, part: str) -> Any:
            rows = self._linear(rows, f"{name}.{part}_proj")
            return ops.transpose(ops.reshape(rows, [-1, HEADS, WIDTH // HEADS], False), [1, 0, 2])

        queries, keys = heads(ops.add(x, x_places), "q"), heads(ops.add(source, source_places), "k")
        scores = ops.multiply(ops.matmul(queries, keys, False, True), np.float32((WIDTH // HEADS) ** -0.5))
        mixed = ops.matmul(ops.softmax(scores, 2), heads(source, "v"), False, False)
        mixed = ops.reshape(ops.transpose(mixed, [1, 0, 2]), [-1, WIDTH], False)
        return self._norm(ops.add(x, self._linear(mixed, f"{name}.out_proj")), f"{name}_layer_norm")

    def _feed_forward(self, x: Any, name: str) -> Any:
        change = self._linear(self._ops.relu(self._linear(x, f"{name}.fc1")), f"{name}.fc2")
        return self._norm(self._ops.add(x, change), f"{name}.final_layer_norm")


def _sine_positions(cells: int) -> Floats:
    """Return the encoding of each cell's place: sines and cosines of its row, and then of its column."""
    frequencies = 10_000 ** -np.linspace(0, 1, WIDTH // 4, endpoint=False)
    angles = np.outer(np.arange(1, cells + 1) / cells * 2 * np.pi, frequencies)
    codes = np.stack([np.sin(angles), np.cos(angles)], 2).reshape(cells, -1)
    return np.hstack([np.repeat(codes, cells, 0), np.tile(codes, (cells, 1))]).astype(np.float32)
