"""Pretrained models from Hugging Face. Only the first use of one connects to it."""

import logging
from pathlib import Path

from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

from moseg.errors import MosegError

# Each model is fetched at the commit that moseg was tested with, so a change upstream changes no result.
REVISIONS = {
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
    "timm/mobilenetv3_large_100.ra_in1k": "96f46a1c52932f27492dff66c72378eb99b443a7",
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
}


def fetch(repository: str, name: str) -> Path:
    """Return the path of one of a model's files, which is downloaded unless it is in the cache."""
    revision = REVISIONS[repository]
    path = try_to_load_from_cache(repository, name, revision=revision)
    if isinstance(path, str):
        return Path(path)
    constants.HF_HUB_DISABLE_TELEMETRY = True
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return Path(hf_hub_download(repository, name, revision=revision))
    except Exception as error:  # the hub passes on the errors of whichever HTTP library its version uses
        raise MosegError(
            f"{repository}: cannot be fetched from Hugging Face ({type(error).__name__})"
        ) from error


def fetch_model(repository: str) -> Path:
    """Return a folder that holds a model's configuration and weights, as transformers reads them."""
    fetch(repository, "config.json")
    return fetch(repository, "model.safetensors").parent
