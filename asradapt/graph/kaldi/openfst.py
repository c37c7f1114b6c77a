"""OpenFst's binary files: headers, symbol tables, `const` and `olabel_lookahead` transducers."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from asradapt.graph.kaldi.binary_reader import (
    BinaryReader,
    CorruptModelError,
    UnsupportedModelError,
)

FST_MAGIC = 2125659606
SYMBOLS_MAGIC = 2125658996
ADD_ON_MAGIC = 446681434
HAS_INPUT_SYMBOLS, HAS_OUTPUT_SYMBOLS, IS_ALIGNED = 1, 2, 4
EXPANDED, ACCEPTOR, INPUT_SORTED, OUTPUT_SORTED = 0x1, 0x10000, 0x10000000, 0x40000000
# An add-on follows; none for the input side, one for the output side; it is about output
# labels; the table that relabelled them is not kept.
OUTPUT_LOOKAHEAD = bytes([1, 0, 1, 0, 0])
MAX_LABEL = 20_000_000  # labels index arrays; the largest vocabularies have a few million

ARC = np.dtype([("input", "<i4"), ("output", "<i4"), ("cost", "<f4"), ("target", "<i4")])
STATE = np.dtype(
    [
        ("final_cost", "<f4"),
        ("first_arc", "<u4"),
        ("arcs", "<u4"),
        ("input_epsilons", "<u4"),
        ("output_epsilons", "<u4"),
    ]
)


@dataclass(frozen=True)
class Header:
    fst_type: str
    flags: int
    start: int
    state_count: int
    arc_count: int
    symbols: dict[int, str]  # of the output labels; empty if the file has none


@dataclass(frozen=True)
class Fst:
    """Costs are negative natural logs. Label 0 is epsilon. Arcs are grouped by source state."""

    start: int
    final_costs: NDArray[np.float32]  # infinite where the state is not final
    sources: NDArray[np.integer]
    arcs: NDArray[np.void]  # of ARC


def make_arcs(
    inputs: NDArray | int, outputs: NDArray | int, costs: NDArray | float, targets: NDArray
) -> NDArray[np.void]:
    arcs = np.empty(len(targets), ARC)
    arcs["input"], arcs["output"], arcs["cost"], arcs["target"] = inputs, outputs, costs, targets
    return arcs


def build_sorted_fst(
    start: int, final_costs: NDArray, arc_groups: list[tuple[NDArray, NDArray]]
) -> Fst:
    """Join (source states, arcs) pairs, with each state's arcs in order of output label."""
    sources = np.concatenate([sources for sources, _ in arc_groups]).astype(np.int64)
    arcs = np.concatenate([arcs for _, arcs in arc_groups])
    order = np.argsort(sources << 32 | arcs["output"], kind="stable")
    return Fst(start, final_costs.astype(np.float32), sources[order], arcs.take(order))


def read_header(reader: BinaryReader) -> Header:
    reader.check_condition(reader.read_struct("i") == (FST_MAGIC,), "not an OpenFst file")
    fst_type, arc_type = reader.read_string(), reader.read_string()
    reader.check_condition(
        arc_type == "standard" and fst_type.isidentifier(), "unknown type of transducer"
    )
    _, flags, _, start, state_count, arc_count = reader.read_struct("iiQqqq")
    if flags & HAS_INPUT_SYMBOLS:
        _read_symbols(reader)
    symbols = _read_symbols(reader) if flags & HAS_OUTPUT_SYMBOLS else {}
    return Header(fst_type, flags, start, state_count, arc_count, symbols)


def _read_symbols(reader: BinaryReader) -> dict[int, str]:
    reader.check_condition(
        reader.read_struct("i") == (SYMBOLS_MAGIC,), "the symbol table is missing"
    )
    reader.read_string()
    _, count = reader.read_struct("qq")
    symbols = {}
    for _ in range(count):
        word = reader.read_string()
        symbols[int.from_bytes(reader.read_bytes(8), "little")] = word
    reader.check_condition(max(symbols, default=0) < MAX_LABEL, "a word's label is out of range")
    return symbols


def read_text_symbols(path: Path) -> dict[int, str]:
    """Read a `words.txt`: a word and its label on each line."""
    try:
        lines = [line.split() for line in path.read_bytes().splitlines() if line.strip()]
        symbols = {int(label): word.decode(errors="replace") for word, label in lines}
    except ValueError:
        raise CorruptModelError(path, "a line is not a word and a number") from None
    if not symbols or min(symbols) < 0 or max(symbols) >= MAX_LABEL:
        raise CorruptModelError(path, "a word's label is out of range")
    return symbols


def read_const(reader: BinaryReader, header: Header) -> Fst:
    """Read the body after `header`, and validate every value that the decoder does not."""
    if header.fst_type != "const" or header.flags & IS_ALIGNED:
        raise UnsupportedModelError(f"{reader.path.name} is a transducer of type {header.fst_type}")
    states = reader.read_array(STATE, header.state_count)
    arcs = reader.read_array(ARC, header.arc_count)
    counts = states["arcs"].astype(np.int64)
    reader.check_condition(0 <= header.start < len(states), "no start state")
    reader.check_condition(
        counts.sum() == len(arcs) and (states["first_arc"] == counts.cumsum() - counts).all(),
        "the states do not match the arcs",
    )
    for field, end in ("input", MAX_LABEL), ("output", MAX_LABEL), ("target", len(states)):
        reader.check_condition(
            ((arcs[field] >= 0) & (arcs[field] < end)).all(), "an arc is out of range"
        )
    check_costs(reader, arcs["cost"], states["final_cost"])
    return Fst(header.start, states["final_cost"], np.repeat(np.arange(len(states)), counts), arcs)


def check_costs(reader: BinaryReader, *costs: NDArray[np.float32]) -> None:
    """Raise if a cost is NaN or strongly negative. Infinite costs are valid."""
    reader.check_condition(all((part > -200).all() for part in costs), "a weight is out of range")


def read_lookahead(path: Path) -> Fst:
    """Read an `olabel_lookahead` transducer. Its table of reachable labels is only checked."""
    reader = BinaryReader(path)
    header = read_header(reader)
    if header.fst_type != "olabel_lookahead":
        raise UnsupportedModelError(f"{path.name} is a transducer of type {header.fst_type}")
    reader.check_condition(reader.read_struct("i") == (ADD_ON_MAGIC,), "no look-ahead data")
    fst = read_const(reader, read_header(reader))
    flags = reader.read_bytes(len(OUTPUT_LOOKAHEAD))
    reader.check_condition(flags[:-1] == OUTPUT_LOOKAHEAD[:-1], "no look-ahead data")
    if flags[-1]:
        reader.read_array("<i4", 2 * reader.read_struct("q")[0])
    _, count = reader.read_struct("iq")
    reader.check_condition(count >= len(fst.final_costs), "the look-ahead data lacks states")
    for _ in range(count):
        reader.skip_bytes(8 * int.from_bytes(reader.read_bytes(8), "little") + 4)
    return fst


def _encode_string(text: str) -> bytes:
    encoded = text.encode()
    return struct.pack("<i", len(encoded)) + encoded


def _encode_header(fst_type: str, version: int, flags: int, properties: int, *sizes: int) -> bytes:
    numbers = struct.pack("<iiQqqq", version, flags, EXPANDED | properties, *sizes)
    return (
        struct.pack("<i", FST_MAGIC)
        + _encode_string(fst_type)
        + _encode_string("standard")
        + numbers
    )


def _encode_symbol_table(labels: dict[str, int]) -> bytes:
    entries = sorted({"<eps>": 0, **labels}.items(), key=lambda entry: entry[1])
    sizes = struct.pack("<qq", entries[-1][1] + 1, len(entries))
    body = b"".join(_encode_string(word) + struct.pack("<q", label) for word, label in entries)
    return struct.pack("<i", SYMBOLS_MAGIC) + _encode_string("words") + sizes + body


def write_const(
    fst: Fst, properties: int, file: BinaryIO, output_labels: dict[str, int] | None = None
) -> None:
    state_count = len(fst.final_costs)
    states = np.empty(state_count, STATE)
    states["final_cost"] = fst.final_costs
    states["arcs"] = np.bincount(fst.sources, minlength=state_count)
    states["first_arc"] = states["arcs"].cumsum() - states["arcs"]
    for side in "input", "output":
        states[f"{side}_epsilons"] = np.bincount(
            fst.sources[fst.arcs[side] == 0], minlength=state_count
        )
    flags = HAS_OUTPUT_SYMBOLS if output_labels else 0
    file.write(_encode_header("const", 2, flags, properties, fst.start, state_count, len(fst.arcs)))
    if output_labels:
        file.write(_encode_symbol_table(output_labels))
    file.write(states.data)
    file.write(fst.arcs.data)


def write_lookahead(
    fst: Fst, intervals: NDArray[np.integer], final_label: int, file: BinaryIO
) -> None:
    """Write an `olabel_lookahead` transducer.

    `intervals` has sorted rows (state, begin, end): the labels that can be the first output on
    a path from that state, with `final_label` standing for a path that ends without any.
    """
    file.write(_encode_header("olabel_lookahead", 1, 0, OUTPUT_SORTED, -1, 0, 0))
    file.write(struct.pack("<i", ADD_ON_MAGIC))
    write_const(fst, OUTPUT_SORTED, file)
    state_count = len(fst.final_costs)
    file.write(OUTPUT_LOOKAHEAD + struct.pack("<iq", final_label, state_count))

    # In 32-bit cells, a state takes two for its count, two an interval, and one for their size.
    states, begins, ends = intervals.T
    per_state = np.bincount(states, minlength=state_count)
    stops = (3 + 2 * per_state).cumsum()
    cells = np.zeros(stops[-1], "<i4")
    cells[stops - 3 - 2 * per_state] = per_state
    offsets = 3 * states + 2 + 2 * np.arange(len(states))
    cells[offsets], cells[offsets + 1] = begins, ends
    cells[stops - 1] = np.bincount(states, ends - begins, state_count)
    file.write(cells.data)
