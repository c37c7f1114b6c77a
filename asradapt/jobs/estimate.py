"""`estimate`: text to an ARPA model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from asradapt.errors import AsradaptError
from asradapt.ngram.arpa import validate_arpa_output, write_arpa
from asradapt.ngram.corpus import Corpus
from asradapt.ngram.corpus_reader import read_corpora, read_corpus
from asradapt.ngram.counting import add_counts, count_ngrams
from asradapt.ngram.disk_corpus import DiskCorpus
from asradapt.ngram.estimation import build_smoothed_model, validate_estimation_options
from asradapt.ngram.model import BOS, SPECIAL_WORDS, UNK
from asradapt.ngram.pruning import prune_entropy, validate_pruning_options
from asradapt.system.paths import StrPath, to_paths
from asradapt.text.documents import SkippedFile


@dataclass(frozen=True)
class Estimate:
    path: Path
    ngrams: tuple[int, ...]  # of each order
    sentences: int
    words: int
    unknown_words: int  # how many of `words` were counted as <unk>
    left_out: tuple[SkippedFile, ...]


def estimate(
    sources: StrPath | Iterable[StrPath],
    output: StrPath,
    *,
    order: int = 3,
    smoothing: str = "kneser-ney",
    tokenized: bool = False,
    lang: str = "en",
    vocabulary: StrPath | None = None,
    max_words: int | None = None,
    min_word_count: int = 1,
    min_counts: Sequence[int] = (),
    max_ngrams: int | None = None,
    prune: float = 0.0,
) -> Estimate:
    """Estimate an n-gram model from files and directories, and write it as ARPA.

    The text is put in spoken form, unless it is `tokenized`: a sentence a line, with spaces
    between words. `vocabulary` (a file of words), `max_words` and `min_word_count` limit the
    words; the rest count as <unk>. `min_counts` drops rare bigrams, trigrams and so on.
    `max_ngrams` and `prune` are the two limits of `prune_entropy`.
    """
    paths, output = to_paths(sources), Path(output)
    word_lists = [] if vocabulary is None else [Path(vocabulary)]
    validate_estimation_options(order, smoothing, min_counts)
    validate_pruning_options(max_ngrams, prune)
    if min_word_count < 1 or (max_words is not None and max_words < 1):
        raise AsradaptError("The limits on words must be 1 or more. Raise them.")
    validate_arpa_output(output, paths + word_lists)

    skipped_files: list[SkippedFile] = []
    fixed_vocabulary = (
        read_corpus(word_lists, tokenized=tokenized, lang=lang) if word_lists else None
    )
    corpora = read_corpora(paths, tokenized=tokenized, lang=lang, left_out=skipped_files)
    with TemporaryFile() as temp_file:
        text = DiskCorpus.write(corpora, temp_file)
        selected = _select_vocabulary(text, fixed_vocabulary, max_words, min_word_count)
        count_part = partial(count_ngrams, vocabulary_size=len(selected.words), order=order)
        levels = reduce(add_counts, map(count_part, text.read_parts(selected.ids)))
    sentences, unknown = levels[0].counts[[BOS, UNK]].tolist()
    words = int(levels[0].counts.sum()) - 2 * sentences

    model = build_smoothed_model(selected.words, levels, smoothing, min_counts)
    model = prune_entropy(model, max_ngrams, threshold=prune)
    write_arpa(model, output)
    return Estimate(output, model.counts, sentences, words, unknown, tuple(skipped_files))


def _select_vocabulary(
    text: DiskCorpus, fixed_vocabulary: Corpus | None, max_words: int | None, min_count: int
) -> Corpus:
    """Return the model's vocabulary, with `ids` mapping each word of `text` into it."""
    selected = Corpus(text.words, np.arange(len(text.words), dtype=np.int32))
    if fixed_vocabulary is not None:
        selected = selected.in_vocabulary(
            {word: i for i, word in enumerate(fixed_vocabulary.words)}
        )
    counts = np.bincount(selected.ids, text.word_counts, len(selected.words))
    counts[: len(SPECIAL_WORDS)] = -1
    kept = np.zeros(len(counts), bool)
    kept[np.argsort(-counts, kind="stable")[:max_words]] = True
    return selected.filter_vocabulary(kept & (counts >= min_count) if min_count > 1 else kept)
