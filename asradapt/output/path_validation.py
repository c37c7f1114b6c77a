"""Rejecting, before any work is done, an output path that is unsafe or not writable."""

import os
from collections.abc import Iterable
from pathlib import Path

from asradapt.errors import AsradaptError
from asradapt.sound.files import AUDIO_SUFFIXES
from asradapt.system.paths import StrPath, is_within

# Plain text with one of these suffixes would not open, and could overwrite a real document.
DOCUMENT_SUFFIXES = frozenset(".doc .docx .epub .gz .odt .pages .pdf .pptx .xlsx .zip".split())  # noqa: SIM905


def validate_text_output_path(output_path: Path, input_paths: Iterable[StrPath | None]) -> None:
    """Call `validate_output_path`, and also reject the suffixes of audio and binary documents."""
    validate_output_path(output_path, input_paths)
    if output_path.suffix.lower() in AUDIO_SUFFIXES:  # as from `-o *.wav`, with no output path
        raise AsradaptError(f"{output_path}: that is a recording's name. Name a text file.")
    if output_path.suffix.lower() in DOCUMENT_SUFFIXES:
        raise AsradaptError(f"{output_path}: only plain text is written. End the name with .txt.")


def validate_output_path(output_path: Path, input_paths: Iterable[StrPath | None]) -> None:
    """Raise AsradaptError if `output_path` is within any of `input_paths` or is not writable."""
    remedy = "Use another output path."
    for input_path in map(Path, filter(None, input_paths)):
        if is_within(output_path, input_path):
            is_same = is_within(input_path, output_path)
            cause = "this command also uses it as" if is_same else "it is a part of"
            raise AsradaptError(f"{output_path}: {cause} {input_path}. {remedy}")
    candidates = (output_path, *output_path.parents)
    ancestor = next((path for path in candidates if path.exists()), output_path)
    if ancestor != output_path and not ancestor.is_dir():
        raise AsradaptError(f"{output_path}: {ancestor} is a file, not a directory. {remedy}")
    if ancestor.exists() and not os.access(ancestor, os.W_OK):
        raise AsradaptError(f"{ancestor}: it is read-only. Change that, or use another path.")
