"""Replaces a small file whole, durably, and for its owner's eyes alone."""

import os
import uuid
from pathlib import Path


def write_private(file: Path, text: str) -> None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = file.with_name(f".{uuid.uuid4().hex}")
    draft.touch(mode=0o600)
    draft.write_text(text)
    _sync(draft)
    draft.replace(file)
    _sync(file.parent)  # or a power cut could bring the old one back, with a token that was revoked


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
