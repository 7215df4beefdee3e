"""Boxes from DETR, each outlined by SAM 2.1."""

from typing import Any

import torch
import transformers
from torch import Tensor
from torchvision.ops import box_convert  # type: ignore[import-untyped]

from moseg.arrays import Size
from moseg.methods.base import MethodSettings
from moseg.methods.graphimos.instances import Instances
from moseg.methods.graphimos.proposals.detector import Detector, resized, worth_keeping
from moseg.methods.hub import fetch_model
from moseg.threads import shared

DETR, SAM = "facebook/detr-resnet-50", "facebook/sam2.1-hiera-tiny"
SAM_SIDE = 448  # it was trained at 1024; this fills its windows of attention with no padding
CLEAR = 0.65  # SAM's own estimate of a mask's quality; below it, the box seldom holds an object
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's, which both expect


@shared
def _networks(device: torch.device) -> tuple[Any, Any]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    config: Any = transformers.Sam2Config.from_pretrained(fetch_model(SAM))
    config.prompt_encoder_config.image_size = SAM_SIDE
    config.vision_config.backbone_feature_sizes = [[SAM_SIDE // stride] * 2 for stride in (4, 8, 16)]
    options: dict[str, Any] = {"local_files_only": True, "use_safetensors": True}
    detr: Any = transformers.DetrForObjectDetection.from_pretrained(fetch_model(DETR), **options)
    sam: Any = transformers.Sam2Model.from_pretrained(fetch_model(SAM), config=config, **options)
    return detr.to(device, memory_format=torch.channels_last), sam.to(device)


class DetrSam(Detector):
    """Finds and outlines the objects in every frame."""

    def __init__(self, settings: MethodSettings):
        super().__init__(settings)
        self._detr, self._sam = _networks(self.device)

    def detect(self, rgb: Tensor, size: Size) -> Instances:
        pixels = (rgb - rgb.new_tensor(MEAN).view(3, 1, 1)) / rgb.new_tensor(DEVIATION).view(3, 1, 1)
        found = self._detr(pixels)
        scores, labels = found.logits[0].softmax(1)[:, :-1].max(1)  # the last class is "no object"
        boxes = box_convert(found.pred_boxes[0], "cxcywh", "xyxy").clamp(0, 1) * SAM_SIDE
        names = [self._detr.config.id2label[label] for label in labels.tolist()]
        if not (rows := worth_keeping(boxes, names, scores)):
            return Instances.none(size)
        square = resized(pixels, (SAM_SIDE, SAM_SIDE))
        outlined = self._sam(square, input_boxes=boxes[None, rows], multimask_output=False)
        masks = resized(outlined.pred_masks[0], size)[:, 0] > 0
        masks &= outlined.iou_scores.view(-1, 1, 1) >= CLEAR  # an empty mask is left out
        return Instances.of(masks.cpu().numpy(), [names[row] for row in rows], scores[rows].cpu().numpy())
