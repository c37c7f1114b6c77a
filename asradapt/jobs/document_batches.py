"""Reading a document collection for a command, in batches, and reporting the skipped files."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

from asradapt.errors import AsradaptError
from asradapt.ngram.batches import group_by_size
from asradapt.system.parallel import map_in_processes
from asradapt.system.paths import StrPath, to_paths
from asradapt.text.documents import Document, SkippedFile, read_documents

logger = logging.getLogger(__name__)

MAX_NAMES_PER_REASON = 20
_MIN_DOCUMENT_CHARS = 500  # the result for a short document takes memory too


def read_archive(sources: StrPath | Iterable[StrPath]) -> Iterator[Document]:
    """Yield every document, duplicates included, and then log the skipped files."""
    paths = to_paths(sources)
    skipped: list[SkippedFile] = []
    is_empty = True
    for document in read_documents(paths, left_out=skipped, keep_duplicates=True):
        is_empty = False
        yield document
    if is_empty:
        cause = "".join(f" ({entry.path}: {entry.reason})" for entry in skipped[:1])
        raise AsradaptError(
            f"{', '.join(map(str, paths))}: no documents{cause}. Pass text files or transcripts."
        )
    for line in format_skipped_files(skipped):
        logger.info(line)


def format_skipped_files(skipped: Sequence[SkippedFile]) -> list[str]:
    """Return a heading and a line for each file, up to MAX_NAMES_PER_REASON for one reason."""
    lines = []
    counts: Counter[str] = Counter()
    for entry in skipped:
        reason = "duplicate" if entry.reason.startswith("duplicate of") else entry.reason
        counts[reason] += 1
        if counts[reason] <= MAX_NAMES_PER_REASON:
            lines.append(f"  {entry.path}: {entry.reason}")
    lines += (
        f"  and {count - MAX_NAMES_PER_REASON:,} more: {reason}"
        for reason, count in counts.items()
        if count > MAX_NAMES_PER_REASON
    )
    return [f"Skipped {len(skipped):,}:", *lines] if lines else []


def map_batches[Result](
    task: Callable[[list[Document]], list[Result]], documents: Iterable[Document], batch_chars: int
) -> list[Result]:
    """Apply `task` to batches of `documents` on all cores; return the results in order."""
    batches = group_by_size(
        documents, lambda document: max(len(document.text), _MIN_DOCUMENT_CHARS), batch_chars
    )
    return list(chain.from_iterable(map_in_processes(task, map(list, batches))))
