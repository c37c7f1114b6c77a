"""profile.json: what a profile contains, and how it was trained."""

import codecs
from pathlib import Path
from typing import Annotated, Self

import msgspec

from asradapt.errors import AsradaptError
from asradapt.ngram.model import MAX_ORDER
from asradapt.system.cache import compute_crc32
from asradapt.text.word_list import Hotword

FORMAT_VERSION = 1
MANIFEST = "profile.json"


class TopicEntry(msgspec.Struct, frozen=True):
    name: str
    documents: int
    words: int
    ready_made: bool = False  # it came from a prebuilt ARPA model, and has no stored documents


class FileEntry(msgspec.Struct, frozen=True):
    byte_count: int = msgspec.field(name="bytes")
    crc32: int

    @classmethod
    def from_path(cls, path: Path) -> Self:
        return cls(path.stat().st_size, compute_crc32(path))


class _Header(msgspec.Struct, frozen=True):
    format_version: int = msgspec.field(name="format")


class Manifest(_Header, frozen=True):
    language: Annotated[str, msgspec.Meta(pattern=r"\A[\w-]+\Z")]
    order: Annotated[int, msgspec.Meta(ge=1, le=MAX_ORDER)]
    topics: list[TopicEntry]
    sources: list[str]
    general: str | None  # the name of the file or directory given as the general model
    hotwords: list[Hotword] = msgspec.field(name="listed_words")
    files: dict[str, FileEntry]  # every other file of the profile
    key: Annotated[str, msgspec.Meta(pattern=r"\A\w+\Z")]  # identifies its cache entries
    weights: dict[str, dict[str, float]]  # tuned rescoring weights, by recognizer
    word_lists: dict[str, list[str]] = {}  # the spoken forms that each word list file supplied
    previous_keys: list[str] = []  # of earlier versions, whose cache entries may still exist

    def write_json(self, path: Path) -> None:
        path.write_bytes(msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n")

    @classmethod
    def read_json(cls, path: Path) -> Self:
        """Raise ValueError if the file is corrupt."""
        content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
        version = msgspec.json.decode(content, type=_Header).format_version
        if version > FORMAT_VERSION:
            raise AsradaptError(
                f"{path}: profile format {version} is newer than this release reads "
                f"({FORMAT_VERSION}). Upgrade asradapt."
            )
        return msgspec.json.decode(content, type=cls)
