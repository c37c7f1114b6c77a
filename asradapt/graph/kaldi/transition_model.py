"""Readers for Kaldi's transition model, disambiguation ids and word-position table."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from asradapt.graph.kaldi.binary_reader import (
    BinaryReader,
    CorruptModelError,
    UnsupportedModelError,
)

BEGIN, END, INTERNAL, SINGLETON, NONWORD = range(5)
POSITIONS = ("begin", "end", "internal", "singleton", "nonword")
MAX_PHONES = 2000


@dataclass(frozen=True)
class TransitionModel:
    """A chain model's phones have one state each, which is entered and then loops.

    Its k-th state (from 0) has the transition ids 2k + 1, to loop, and 2k + 2, to enter.
    """

    id_count: int
    state_phones: NDArray[np.int32]

    @property
    def is_chain(self) -> bool:
        return self.id_count == 2 * len(self.state_phones)


def read_transition_model(path: Path) -> TransitionModel:
    """Read the transition model at the start of `final.mdl`."""
    reader = BinaryReader(path)
    if reader.data.lstrip().startswith(b"<TransitionModel>"):
        raise UnsupportedModelError(f"{path.name} is in Kaldi's text form")
    reader.check_condition(reader.data.startswith(b"\0B<TransitionModel> "), "no transition model")
    topology_end = reader.data.find(b"</Topology> ")
    reader.check_condition(topology_end > 0, "no topology")
    reader.skip_bytes(topology_end + len(b"</Topology> "))

    # Kaldi writes an integer as its size in bytes, then its value.
    integer = np.dtype([("size", "u1"), ("value", "<i4")])
    has_tuples = reader.data.startswith(b"<Tuples> ", reader.offset)
    name, width = (b"Tuples> ", 4) if has_tuples else (b"Triples> ", 3)

    def expect_token(token: bytes) -> None:
        reader.check_condition(
            reader.read_bytes(len(token)) == token, "the transition model is malformed"
        )

    expect_token(b"<" + name + b"\4")
    cells = reader.read_array(integer, width * reader.read_struct("i")[0])
    expect_token(b"</" + name + b"<LogProbs> FV \4")
    log_probs = reader.read_array("<f4", *reader.read_struct("i"))
    expect_token(b"</LogProbs> </TransitionModel> ")
    phones = cells["value"][::width].astype(np.int32)
    reader.check_condition(
        len(phones) and (cells["size"] == 4).all() and (phones > 0).all(), "a phone is out of range"
    )
    return TransitionModel(len(log_probs) - 1, phones)


def read_disambiguation_ids(path: Path) -> list[int]:
    try:
        return [int(number) for number in path.read_bytes().split()]
    except ValueError:
        raise CorruptModelError(path, "it is not a list of numbers") from None


def read_word_positions(path: Path) -> NDArray[np.int64]:
    """Return each phone's word position from `word_boundary.int`. Phone 0 is epsilon."""
    try:
        lines = [line.split() for line in path.read_text("ascii").splitlines() if line.strip()]
        positions = {int(phone): POSITIONS.index(position) for phone, position in lines}
    except ValueError:
        raise CorruptModelError(path, "a line is not a phone and its position") from None
    if not positions or min(positions) < 1:
        raise CorruptModelError(path, "a phone is out of range")
    if max(positions) > MAX_PHONES:
        raise UnsupportedModelError(f"it has more than {MAX_PHONES} phones")
    return np.array([positions.get(phone, NONWORD) for phone in range(max(positions) + 1)])
