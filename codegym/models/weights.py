"""Counts the weights in a CTranslate2 model file, which the library has no call for."""

import math
import os
import struct
from pathlib import Path
from typing import Any, BinaryIO


def count_weights(path: Path) -> int:
    """Reads the header of each tensor alone. The file holds tied weights once."""
    with path.open("rb") as file:
        _read(file, "I")  # the format's version
        _name(file)  # the architecture
        _revision, tensors = _read(file, "II")
        total = 0
        for _ in range(tensors):
            name, [rank] = _name(file), _read(file, "B")
            *shape, _type, size = _read(file, f"{rank}IBI")
            file.seek(size, os.SEEK_CUR)
            if shape and not name.endswith(b"_scale"):  # settings and int8's scales are no weights
                total += math.prod(shape)
        return total


def _name(file: BinaryIO) -> bytes:
    return file.read(*_read(file, "H")).rstrip(b"\0")


def _read(file: BinaryIO, layout: str) -> tuple[Any, ...]:
    return struct.unpack(f"={layout}", file.read(struct.calcsize(f"={layout}")))
