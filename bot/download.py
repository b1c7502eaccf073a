"""Fetches the generator ahead of a repair, which never waits for a download."""

import sys
from pathlib import Path

lazy import torch
lazy from huggingface_hub import snapshot_download, utils

lazy from worker.models.generator.loading import DEFAULTS, is_endpoint

_FILES = ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja"]


def download_model(name: str) -> bool:
    """Shows a progress bar on a terminal. Returns whether the model is now whole in Hugging Face's cache.

    A failure goes unsaid here, as whoever loads the model will give its cause.
    """
    if name == "none" or Path(name).exists():
        return False
    if is_endpoint(name):
        return False
    if not sys.stderr.isatty():
        utils.disable_progress_bars()  # type: ignore[attr-defined]
    default = DEFAULTS["cuda" if torch.cuda.is_available() else "cpu"]
    try:
        snapshot_download(default if name == "auto" else name, allow_patterns=_FILES, ignore_patterns="*/*")
    except Exception:  # The hub's client, its HTTP library and its storage library share no base class.
        return False
    return True
