"""An n-gram model as a directory of memory-mapped arrays, which loads without parsing."""

import json
from pathlib import Path

from asradapt.errors import CORRUPT_FILE_ERRORS, AsradaptError
from asradapt.ngram.model import NgramModel, NgramTable
from asradapt.system.arrays import load_arrays, save_arrays
from asradapt.system.paths import StrPath

_HEADER = "model.json"


def save_binary_model(model: NgramModel, directory: StrPath) -> None:
    """Write `model` into `directory`. The caller makes the write atomic."""
    for order, table in enumerate(model.tables, 1):
        save_arrays(table, Path(directory, f"{order}-grams"))
    header = {"order": model.order, "words": model.words}
    Path(directory, _HEADER).write_text(json.dumps(header), encoding="utf-8")


def load_binary_model(directory: StrPath) -> NgramModel:
    try:
        header = json.loads(Path(directory, _HEADER).read_bytes())
        orders = range(1, header["order"] + 1)
        tables = [load_arrays(NgramTable, Path(directory, f"{order}-grams")) for order in orders]
        return NgramModel(header["words"], tables)
    except CORRUPT_FILE_ERRORS as error:
        raise AsradaptError(
            f"{directory}: the stored model is missing or corrupt ({error}). Run the command again."
        ) from error
