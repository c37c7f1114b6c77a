"""A text sink that keeps a file in sync with a dictation."""

import codecs
import os
from pathlib import Path

from asradapt.errors import AsradaptError


class FileSink:
    """Appends to the file's existing content, and removes only text that it appended.

    The file is reopened for each edit, because an editor replaces it on saving.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        if path.exists() and not path.is_file():
            raise AsradaptError(f"{path}: not a regular file. Use a text file.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            file.seek(0)
            content = file.read()
        try:
            text = codecs.decode(content, "utf-8-sig")
        except UnicodeDecodeError:
            text = "\0"
        if "\0" in text:
            raise AsradaptError(
                f"{path}: not UTF-8 text, so appending would corrupt it. Use another file."
            )
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._separator = "\n" if text and not text.endswith("\n") else ""

    def apply_edit(self, removed: str, added: str) -> None:
        """Replace `removed`, if the file still ends with it, by `added`."""
        old, new = (
            text.replace("\n", self._newline).encode()
            for text in (removed, self._separator + added)
        )
        self._separator = ""
        with self._path.open("a+b") as file:
            start = file.seek(max(file.seek(0, os.SEEK_END) - len(old), 0))
            if old and file.read() == old:
                file.truncate(start)
            file.seek(0, os.SEEK_END)
            file.write(new)
            file.flush()
            os.fsync(file.fileno())
