"""torchvision's Mask R-CNN with a ResNet-50 and FPN, as in the paper."""

import pickle
from typing import Any

import torch
from torch import Tensor
from torchvision.models import detection  # type: ignore[import-untyped]
from torchvision.ops import FrozenBatchNorm2d  # type: ignore[import-untyped]

from moseg.arrays import Size
from moseg.errors import MosegError
from moseg.methods.base import MethodSettings
from moseg.methods.graphimos.instances import Instances
from moseg.methods.graphimos.proposals.detector import (
    LEAST_SCORE,
    LONGER,
    SHORTER,
    Detector,
    resized,
    worth_keeping,
)
from moseg.threads import shared

WEIGHTS = detection.MaskRCNN_ResNet50_FPN_Weights.COCO_V1
NAMES = WEIGHTS.meta["categories"]


@shared
def _network(device: torch.device) -> Any:
    # `maskrcnn_resnet50_fpn(weights=...)` does the same, but lets the downloaded file run code.
    backbone = detection.backbone_utils.resnet_fpn_backbone(backbone_name="resnet50", weights=None)
    model = detection.MaskRCNN(backbone, len(NAMES), SHORTER, LONGER, box_score_thresh=LEAST_SCORE)
    try:
        model.load_state_dict(WEIGHTS.get_state_dict(progress=False, check_hash=True, weights_only=True))
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise MosegError(
            f"{WEIGHTS.url}: cannot be fetched, or is damaged ({type(error).__name__})"
        ) from None
    for module in model.modules():
        if isinstance(module, FrozenBatchNorm2d):
            module.eps = 0.0  # as these weights were trained
    return model.eval().to(device)


class MaskRcnn(Detector):
    """The paper's proposer, with torchvision's COCO weights."""

    def __init__(self, settings: MethodSettings):
        super().__init__(settings)
        self._model = _network(self.device)

    def detect(self, rgb: Tensor, size: Size) -> Instances:
        (found,) = self._model(rgb)
        names = [NAMES[label] for label in found["labels"].tolist()]
        if not (rows := worth_keeping(found["boxes"], names, found["scores"])):
            return Instances.none(size)
        masks = resized(found["masks"][rows], size)[:, 0] > 0.5
        return Instances.of(
            masks.cpu().numpy(), [names[row] for row in rows], found["scores"][rows].cpu().numpy()
        )
