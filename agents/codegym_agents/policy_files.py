"""A policy on disk: NumPy arrays and a JSON header, with no pickle."""

import io
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from codegym import CodegymError

FORMAT_VERSION = 5
"""Going back, format 4 lacks partial credit, 3 the curves, 2 the budget's end, and 1 all models but one."""

Weights = dict[str, NDArray[np.float32]]
Policy = TypeVar("Policy")


class PolicyError(CodegymError):
    """A policy cannot be loaded, or does not fit the env."""


def packed(header: Mapping[str, Any], weights: Weights) -> bytes:
    text = json.dumps({"format": "codegym-policy", "version": FORMAT_VERSION, **header})
    arrays: dict[str, Any] = {"header": np.array(text), **weights}
    np.savez_compressed(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


def read_policy(path: str | os.PathLike[str], make: Callable[[dict[str, Any], Weights], Policy]) -> Policy:
    try:
        with Path(path).open("rb") as file:
            weights = dict(np.load(file, allow_pickle=False))
        header = json.loads(str(weights.pop("header")))
        if header["version"] > FORMAT_VERSION:
            raise PolicyError(
                f"{path} has format {header['version']}, and this codegym reads up to {FORMAT_VERSION}. "
                "Upgrade codegym."
            )
        return make(header, weights)
    except PolicyError:
        raise
    except Exception as error:  # damage reaches zipfile, zlib and NumPy's parser, each with many errors
        raise PolicyError(f"Cannot load {path} ({error}). Give a policy.npz from `codegym train`.") from error


def check_sound(weights: Weights, shapes: Mapping[str, tuple[int, ...]]) -> None:
    if {name: array.shape for name, array in weights.items()} != shapes:
        raise ValueError("its arrays do not fit together")
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise ValueError("some weights are not finite")
