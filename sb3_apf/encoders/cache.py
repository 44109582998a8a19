"""The cache of pretrained weights, keyed by everything that changes them."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from sb3_apf.progress import console


def digest(key: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(key, sort_keys=True, default=repr).encode()).hexdigest()[:16]


def safe_name(text: str) -> str:
    """`text` as one part of a path, on any system."""
    return re.sub(r"[^\w.+-]", "-", text)


def entry_path(label: str, key: Mapping[str, Any]) -> Path:
    root = Path(os.environ.get("SB3_APF_CACHE") or user_cache_path("sb3-apf")).expanduser()
    return root / f"{safe_name(label)}-{digest(key)}.safetensors"


@contextmanager
def holding(path: Path) -> Iterator[None]:
    """Hold one entry's lock, so that of several runs that start together only the first pretrains."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_suffix(".lock"))
    try:
        lock.acquire(timeout=2)
    except Timeout:
        console.print(f"Waiting for another process to finish pretraining {path.stem}.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
