"""Baselines: LIMSI's three insertion-detection methods for DEFT'05.

Labels are author indices. The host is the author of the text that receives the insertions; a guest
is the author of an insertion.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from asradapt.analysis.authorship.classifier import Tokens, encode_sentences
from asradapt.ngram.corpus import Corpus
from asradapt.ngram.estimation import estimate_model
from asradapt.ngram.mixing import merge_vocabularies
from asradapt.ngram.model import UNK
from asradapt.text.stemming import get_stop_words, stem_words
from asradapt.topics.calibration import Floats
from asradapt.topics.text_batch import Indices

Flags = NDArray[np.bool_]  # for each sentence

ORDER = 3
MAX_GAP_SENTENCES = 4
THEMES = 25
COMMON_WORDS = 13
SHORT_TEXT_SENTENCES = 35


class AuthorTrigrams:
    """A Witten-Bell model for each author (section 2.2)."""

    def __init__(self, sentences_by_author: Sequence[Tokens]) -> None:
        models = [
            estimate_model(Corpus.from_sentences(sentences), ORDER, "witten-bell")
            for sentences in sentences_by_author
        ]
        self._word_ids, self._models = merge_vocabularies(models)

    def compute_log_probs(self, sentences: Tokens) -> Floats:
        """[sentence, author]. Words that no author has used are not scored."""
        ngrams = encode_sentences(sentences, self._word_ids).ngrams(ORDER)
        log_probs = np.log([model.compute_probs(ngrams) for model in self._models]) * (
            ngrams[:, -1] != UNK
        )
        starts = np.cumsum([0, *(len(sentence) + 1 for sentence in sentences[:-1])])
        return np.add.reduceat(log_probs, starts, axis=1).T


def fill_gaps(labels: Indices, host: int) -> Indices:
    """Relabel up to MAX_GAP_SENTENCES host sentences between two of one guest (section 2.4)."""
    filled = labels.copy()
    for start, end in _find_runs(labels == host):
        inside = start > 0 and end < len(labels) and labels[start - 1] == labels[end]
        if inside and end - start <= MAX_GAP_SENTENCES:
            filled[start:end] = labels[end]
    return filled


def fuse_labels(labels: Indices, inserted: Flags, host: int) -> Indices:
    """The guests' sentences that the poles confirm; all, if the poles find none (section 4)."""
    return np.where(inserted, labels, host) if inserted.any() else labels


class Poles:
    """Two groups of a text's frequent words that occur in different sentences (section 3).

    Stems outside the stop list replace the paper's lemmas of nouns and adjectives.
    """

    def __init__(self, training: Tokens, lang: str) -> None:
        self._lang = lang
        self._common: set[str] = set()
        counts = Counter(self._extract_content_stems(list(chain.from_iterable(training))))
        self._common = {stem for stem, _ in counts.most_common(COMMON_WORDS)}

    def detect_insertions(self, sentences: Tokens) -> Flags:
        no_insertions = np.zeros(len(sentences), bool)
        themes = self._find_themes(sentences)
        if len(themes) < 2:
            return no_insertions
        co_occurs = (themes.astype(np.float32) @ themes.T) > 0
        disjoint = np.flatnonzero(~co_occurs[0])
        # If every theme co-occurs with the first, take the one that shares the fewest co-occurring
        # themes with it.
        contrast = (co_occurs[1:] & ~co_occurs[0]).sum(axis=1) - (co_occurs[1:] & co_occurs[0]).sum(
            axis=1
        )
        second = disjoint[0] if len(disjoint) else 1 + contrast.argmax()
        poles = []
        for theme_index, opposite_index in ((0, second), (second, 0)):
            covered = (
                themes[co_occurs[theme_index] & ~co_occurs[opposite_index]].any(axis=0)
                | themes[theme_index]
            )
            poles.append(covered)
        host, guest = (_remove_isolated_flags(a & ~b) for a, b in (poles, poles[::-1]))
        if not host.any() or not guest.any():
            return no_insertions
        if guest.argmax() < host.argmax():
            host, guest = guest, host
        if guest[::-1].argmax() < host[::-1].argmax():  # one opens and the other closes
            return no_insertions
        inserted = no_insertions
        for start, end in _find_runs(~host):  # sentences of neither pole go with the guest's
            inserted[start:end] = guest[start:end].any()
        return inserted

    def _extract_content_stems(self, tokens: Sequence[str]) -> list[str]:
        stop = get_stop_words(self._lang)
        words = [token for token in tokens if len(token) > 2 and token not in stop]
        return [stem for stem in stem_words(words, self._lang) if stem not in self._common]

    def _find_themes(self, sentences: Tokens) -> Flags:
        """[theme, sentence]: the spans that each frequent stem covers, most frequent first."""
        indices_by_stem: dict[str, list[int]] = {}
        for index, sentence in enumerate(sentences):
            for stem in dict.fromkeys(self._extract_content_stems(sentence)):
                indices_by_stem.setdefault(stem, []).append(index)
        frequent = sorted(
            (p for p in indices_by_stem.values() if len(p) > 1), key=len, reverse=True
        )[:THEMES]
        block_size = 3 if len(sentences) < SHORT_TEXT_SENTENCES else 5
        themes = np.zeros((len(frequent), len(sentences)), bool)
        for theme, indices in zip(themes, frequent, strict=True):
            theme[indices] = True
            for before, after in zip(indices, indices[1:], strict=False):
                if after // block_size - before // block_size <= 1:
                    theme[before:after] = True
        return themes


def _find_runs(flags: Flags) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _remove_isolated_flags(flags: Flags) -> Flags:
    padded = np.pad(flags, 1)
    return flags & (padded[:-2] | padded[2:])
