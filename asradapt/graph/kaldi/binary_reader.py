"""Bounds-checked reading of little-endian binary files."""

import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from asradapt.errors import AsradaptError


class CorruptModelError(AsradaptError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path}: the model is corrupt ({cause}). Download or copy it again.")
        self.path, self.cause = path, cause

    def __reduce__(self) -> tuple[type, tuple[Path, str]]:
        """Support pickling, so that a worker process can raise this error."""
        return type(self), (self.path, self.cause)


class UnsupportedModelError(AsradaptError):
    """A valid model whose architecture this package cannot recompile."""


class BinaryReader:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.data = path.read_bytes()
        self.offset = 0

    def check_condition(self, condition: object, cause: str) -> None:
        if not condition:
            raise CorruptModelError(self.path, cause)

    def skip_bytes(self, byte_count: int) -> int:
        """Advance by `byte_count` bytes, and return the previous offset."""
        start = self.offset
        if not 0 <= byte_count <= len(self.data) - start:
            raise CorruptModelError(self.path, "the file is truncated")
        self.offset += byte_count
        return start

    def read_struct(self, layout: str) -> tuple[Any, ...]:
        """Read values in the `struct` format `layout`."""
        layout = "<" + layout
        return struct.unpack_from(layout, self.data, self.skip_bytes(struct.calcsize(layout)))

    def read_array(self, dtype: DTypeLike, count: int) -> NDArray:
        return np.frombuffer(
            self.data, dtype, count, self.skip_bytes(np.dtype(dtype).itemsize * count)
        )

    def read_bytes(self, byte_count: int) -> bytes:
        return self.data[self.skip_bytes(byte_count) : self.offset]

    def read_string(self) -> str:
        return self.read_bytes(*self.read_struct("i")).decode(errors="replace")
