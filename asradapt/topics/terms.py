"""The term vocabulary: stems of the words that are not stop words."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, count, repeat

import numpy as np
from numpy.typing import NDArray

from asradapt.text.stemming import get_stop_words, stem_words

Ids = NDArray[np.int32]

STOP = 0
UNKNOWN = 1
FIRST_TERM = 2
_NEW = -1


class TermVocabulary:
    """Maps words to term ids. Stop words share the id STOP, and unseen stems UNKNOWN.

    A *form id* keeps the word as well as its stem: a word seen in training has a separate id,
    from len(terms) up, and any other word has the id of its term.
    """

    def __init__(
        self, names: list[str], words: list[str], term_of_word: Ids, lang: str, stemming: bool
    ) -> None:
        self.names = names
        self.words = words  # most frequent first
        self.lang = lang
        self.stemming = stemming
        self.term_of_form = np.concatenate([np.arange(len(names), dtype=np.int32), term_of_word])
        self._id_of_name = dict(zip(names[FIRST_TERM:], count(FIRST_TERM)))
        self._form_of_word = dict.fromkeys(get_stop_words(lang), STOP)
        self._form_of_word.update(zip(words, count(len(names))))

    def __len__(self) -> int:
        return len(self.names)

    @classmethod
    def learn_terms(
        cls, texts: Iterable[Sequence[str]], lang: str, stemming: bool = True
    ) -> tuple[TermVocabulary, Ids]:
        """Return the vocabulary of `texts`, and the concatenated texts as term ids."""
        terms, forms = cls.learn_forms(texts, lang, stemming)
        return terms, terms.term_of_form[forms]

    @classmethod
    def learn_forms(
        cls, texts: Iterable[Sequence[str]], lang: str, stemming: bool = True
    ) -> tuple[TermVocabulary, Ids]:
        """Return the vocabulary of `texts`, and the concatenated texts as form ids."""
        first_seen_index: defaultdict[str, int] = defaultdict(count().__next__)
        tokens = np.fromiter(
            map(first_seen_index.__getitem__, chain.from_iterable(texts)), np.int32
        )
        order = np.argsort(-np.bincount(tokens), kind="stable")
        words = np.array(list(first_seen_index), dtype=object)[order].tolist()
        stop = get_stop_words(lang)
        id_of_name: defaultdict[str, int] = defaultdict(count(FIRST_TERM).__next__)
        term_of_word = [
            STOP if word in stop else id_of_name[name]
            for word, name in zip(
                words, stem_words(words, lang) if stemming else words, strict=True
            )
        ]
        names = [""] * FIRST_TERM + list(id_of_name)
        terms = cls(names, words, np.array(term_of_word, np.int32), lang, stemming)
        return terms, (len(names) + np.argsort(order)).astype(np.int32)[tokens]

    @cached_property
    def spellings(self) -> list[str]:
        """The most frequent word of each term, for display."""
        term_of_word = self.term_of_form[len(self) :].tolist()
        most_frequent = dict(zip(reversed(term_of_word), reversed(self.words), strict=True))
        return [""] * FIRST_TERM + [most_frequent.get(t, "") for t in range(FIRST_TERM, len(self))]

    def encode_terms(self, words: Sequence[str]) -> Ids:
        """The term id of each word."""
        return self.term_of_form[self.encode_forms(words)]

    def encode_forms(self, words: Sequence[str]) -> Ids:
        """The form id of each word."""
        forms = np.fromiter(map(self._form_of_word.get, words, repeat(_NEW)), np.int32, len(words))
        new_positions = (forms == _NEW).nonzero()[0]
        if len(new_positions):
            new = [words[position] for position in new_positions.tolist()]
            names = stem_words(new, self.lang) if self.stemming else new
            term_ids = list(map(self._id_of_name.get, names, repeat(UNKNOWN)))
            forms[new_positions] = term_ids
            # Cached to avoid stemming again. The limit bounds a server's memory.
            if len(self._form_of_word) < len(self.words) + 100_000:
                self._form_of_word.update(zip(new, term_ids, strict=True))
        return forms
