"""Dataclasses of arrays as directories of .npy files, which are memory-mapped when loaded."""

from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

_CSR_ATTRIBUTES = ("data", "indices", "indptr", "shape")


def save_arrays(record: object, directory: Path) -> None:
    """Save a dataclass whose fields are arrays, SciPy CSR arrays and other such dataclasses."""
    directory.mkdir(parents=True, exist_ok=True)
    for name in _get_field_types(type(record)):
        value = getattr(record, name)
        if _get_field_types(type(value)):
            save_arrays(value, directory / name)
        else:
            np.save(directory / f"{name}.npy", value)


def load_arrays[Record](record_type: type[Record], directory: Path) -> Record:
    """Load what `save_arrays` wrote. The arrays are read-only."""
    values = [
        load_arrays(field_type, directory / name)
        if _get_field_types(field_type)
        # An ndarray view indexes faster than the memmap subclass.
        else np.asarray(np.load(directory / f"{name}.npy", mmap_mode="r"))
        for name, field_type in _get_field_types(record_type).items()
    ]
    arguments = values if is_dataclass(record_type) else [tuple(values[:3]), tuple(values[3])]
    return record_type(*arguments)


def _get_field_types(record_type: Any) -> dict[str, Any]:
    """Return the stored attributes of a dataclass or CSR array type; nothing for other types."""
    if is_dataclass(record_type):
        return {field.name: field.type for field in fields(record_type)}
    # Compared by name, because importing scipy.sparse would slow down every command.
    is_csr = getattr(record_type, "__name__", None) == "csr_array"
    return dict.fromkeys(_CSR_ATTRIBUTES, np.ndarray) if is_csr else {}
