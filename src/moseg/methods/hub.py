"""Pretrained models from Hugging Face. Only the first use of one connects to it."""

import logging
from pathlib import Path

from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

from moseg.errors import MosegError


def fetch(repository: str, name: str) -> Path:
    """Return the path of one of a model's files."""
    path = try_to_load_from_cache(repository, name)
    if isinstance(path, str):
        return Path(path)
    constants.HF_HUB_DISABLE_TELEMETRY = True
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return Path(hf_hub_download(repository, name))
    except (OSError, RuntimeError) as error:
        raise MosegError(
            f"{repository}: cannot be fetched from Hugging Face ({type(error).__name__})"
        ) from None
