"""What proposes the objects of a frame. Each kind is imported only when it is used."""

from importlib import import_module

from moseg.errors import MosegError
from moseg.methods.base import MethodSettings
from moseg.methods.graphimos.proposals.base import Proposer

DEFAULT = "detr-sam-flow"
EVERY_FRAME = "detr-sam"  # the default for training and for a video's graph
PROPOSERS = {
    "detr-sam-flow": "carried:CarriedDetections",
    "detr-sam": "detr_sam:DetrSam",
    "mask-rcnn": "mask_rcnn:MaskRcnn",
    "scene": "regions:SceneRegions",
}


def check(name: str, *others: str) -> str:
    """Return the name, or raise `MosegError` if it is no proposer's, nor one of the others."""
    if name not in (known := [*PROPOSERS, *others]):
        raise MosegError(f"proposals {name!r}: unknown; choose from {', '.join(known)}")
    return name


def create(settings: MethodSettings) -> Proposer:
    """Import and load the proposer that the settings name."""
    module, _, kind = PROPOSERS[check(settings.proposals or DEFAULT)].partition(":")
    proposer: Proposer = getattr(import_module(f"{__name__}.{module}"), kind)(settings)
    return proposer
