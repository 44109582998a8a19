"""Atomic writes, and nested state as one safetensors file with no pickles."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from sb3_apf.errors import RunError, UserError

FORMAT_VERSION = 1
State = dict[str, Any]


def sync(path: Path) -> None:
    """Put a written file on the disk, so that a rename after it cannot outlive its contents in a power cut."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` only if the block succeeds."""
    partial = path.with_name(f".{path.stem}.partial{path.suffix}")
    try:
        yield partial
        sync(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def check_format(version: object, path: Path) -> None:
    if version != FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {version}, and this release reads {FORMAT_VERSION}. Upgrade sb3-apf."
        )


def save_state(path: Path, state: Mapping[str, Any]) -> None:
    """Write nested dicts and lists of arrays, tensors and JSON values."""
    arrays: dict[str, np.ndarray] = {}

    def set_aside(leaf: Any) -> Any:
        if isinstance(leaf, np.generic):
            return leaf.item()
        array = leaf if isinstance(leaf, np.ndarray) else leaf.detach().cpu().numpy()
        name = str(len(arrays))
        arrays[name] = np.asarray(array, order="C")  # safetensors ignores strides
        return {"$array": name}

    # The tree is a tensor too, as the header that could hold it is limited in size.
    arrays["tree"] = np.frombuffer(json.dumps(state, default=set_aside).encode(), np.uint8)
    with replacing(path) as partial:
        try:
            save_file(arrays, partial, metadata={"format_version": str(FORMAT_VERSION)})
        except SafetensorError as error:
            raise RunError(f"Could not write {path}: {error}") from error


def load_state(path: Path) -> State:
    """Read what `save_state` wrote. Tensors come back as arrays, and tuples as lists."""
    try:
        with safe_open(path, "numpy", backend="pread") as file:
            check_format(int((file.metadata() or {})["format_version"]), path)
            return json.loads(
                file.get_tensor("tree").tobytes(),
                object_hook=lambda node: file.get_tensor(node["$array"]) if "$array" in node else node,
            )
    except FileNotFoundError:
        raise UserError(f"{path} does not exist.") from None
    except (SafetensorError, KeyError, UnicodeDecodeError, json.JSONDecodeError) as error:
        raise UserError(f"{path} is damaged or cut short ({error}).") from error
