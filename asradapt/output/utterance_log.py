"""The adaptation log: a line of JSON for each utterance."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from asradapt.adapt.hypotheses import Utterance
from asradapt.errors import AsradaptError
from asradapt.output.profile_changes import build_change_records
from asradapt.system.permissions import open_private
from asradapt.text.word_alignment import diff_words


def build_log_record(utterance: Utterance, source: str) -> dict[str, Any]:
    first_pass, selected = utterance.first_pass.split(), utterance.text.split()
    return {
        "source": source,
        "start": round(utterance.words[0].start_s, 2),
        "end": round(utterance.words[-1].end_s, 2),
        "text": utterance.text,
        "first_pass": utterance.first_pass,
        "changes": [
            {
                "from": " ".join(first_pass[edit.source_start : edit.source_end]),
                "to": " ".join(selected[edit.target_start : edit.target_end]),
            }
            for edit in diff_words(first_pass, selected)
        ],
        "profile_changes": build_change_records(utterance.words),
        "topic": utterance.topic,
        "topic_probabilities": _round_values(utterance.topic_probabilities),
        "weights": _round_values(utterance.weights),
        "perplexity_general": _round_optional(utterance.perplexity_general, 1),
        "perplexity_adapted": _round_optional(utterance.perplexity_adapted, 1),
    }


def _round_optional(value: float | None, digits: int) -> float | None:
    return None if value is None else round(float(value), digits)


def _round_values(values: dict[str, float]) -> dict[str, float | None]:
    return {name: _round_optional(value, 4) for name, value in values.items()}


class UtteranceLog:
    """Appends to an owner-only log. An existing file that is not a log is rejected."""

    def __init__(self, path: Path) -> None:
        self._path = path
        if path.is_file() and path.stat().st_size:
            with path.open("r+b") as file:
                if not b'{"source": '.startswith(file.read(11)):
                    raise AsradaptError(f"{path}: it exists and is not a log. Name another file.")
                file.seek(-1, os.SEEK_END)
                if file.read() != b"\n":  # terminate a truncated line
                    file.write(b"\n")
        open_private(path, "ab").close()  # fail now, not after the first utterance

    def append_utterances(self, utterances: Iterable[Utterance], source: str) -> None:
        lines = [
            json.dumps(build_log_record(utterance, source), ensure_ascii=False)
            for utterance in utterances
        ]
        with open_private(
            self._path, "a", encoding="utf-8", errors="replace", newline="\n"
        ) as file:
            file.writelines(f"{line}\n" for line in lines)
            file.flush()
            if self._path.is_file():
                os.fsync(file.fileno())
