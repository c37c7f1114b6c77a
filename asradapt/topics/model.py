"""A profile's topic model, and its stored form."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from asradapt.errors import CORRUPT_FILE_ERRORS, AsradaptError
from asradapt.system.paths import StrPath
from asradapt.topics.keyword_cache import KeywordCache
from asradapt.topics.keywords import rank_discriminative_terms
from asradapt.topics.linear import LinearClassifier
from asradapt.topics.terms import TermVocabulary
from asradapt.topics.text_batch import TextBatch
from asradapt.topics.training import TopicSettings, train_classifiers
from asradapt.topics.unigram import Unigrams

METADATA_FILENAME = "topics.json"
ARRAYS_FILENAME = "topics.npz"


class _Metadata(msgspec.Struct):
    """The content of topics.json."""

    topics: list[str]
    lang: str
    stemming: bool
    settings: TopicSettings
    terms: list[str]
    words: list[str]


@dataclass(frozen=True, eq=False)
class TopicModel:
    topics: list[str]
    terms: TermVocabulary
    unigrams: Unigrams
    linear: LinearClassifier
    settings: TopicSettings

    @classmethod
    def train(
        cls,
        documents: Sequence[Sequence[str]],
        labels: Sequence[str],
        lang: str,
        *,
        stemming: bool = True,
    ) -> TopicModel:
        """Learn from each document's spoken words and the name of its topic."""
        topics = sorted(set(labels))
        index_of = {topic: index for index, topic in enumerate(topics)}
        topic_ids = np.array([index_of[label] for label in labels], np.int64)
        terms, forms = TermVocabulary.learn_forms(documents, lang, stemming)
        components = train_classifiers(
            TextBatch.from_ids(forms, documents), topic_ids, len(topics), terms
        )
        return cls(topics, terms, *components)

    @property
    def counts(self) -> NDArray[np.int32]:
        """[term, topic]: occurrences in the training text. Zero for stop words."""
        return self.unigrams.counts

    @property
    def term_log_odds(self) -> NDArray[np.float32]:
        """[term, topic]: what a term adds to a topic's log odds. Zero for STOP and UNKNOWN."""
        return self.unigrams.term_log_odds

    @cached_property
    def cache(self) -> KeywordCache:
        return KeywordCache(self.counts)

    def keywords(self, topic: str, n: int) -> list[str]:
        """The `n` words that best distinguish `topic` from the others."""
        best = rank_discriminative_terms(self.counts, self.topics.index(topic))[:n]
        return [self.terms.spellings[term] for term in best]

    def save(self, directory: StrPath) -> None:
        """Write two files into `directory`, which the caller makes atomic."""
        directory = Path(directory)
        directory.mkdir(parents=True, exist_ok=True)
        terms, linear = self.terms, self.linear
        metadata = _Metadata(
            self.topics, terms.lang, terms.stemming, self.settings, terms.names, terms.words
        )
        # Unlike msgspec.json, json accepts the surrogates of a non-UTF-8 directory name.
        text = json.dumps(msgspec.to_builtins(metadata))
        (directory / METADATA_FILENAME).write_text(text, encoding="utf-8")
        counted = np.flatnonzero(self.counts)
        np.savez(
            directory / ARRAYS_FILENAME,
            term_of_word=terms.term_of_form[len(terms) :],
            counted=counted,
            counts=self.counts.ravel()[counted],
            idf=linear.idf,
            ridge=linear.ridge.astype(np.float16),
            intercepts=linear.intercepts,
            bayes=linear.bayes.astype(np.float16),
            trust=linear.ridge_reliability,
        )

    @classmethod
    def load(cls, directory: StrPath) -> TopicModel:
        directory = Path(directory)
        try:
            record = json.loads((directory / METADATA_FILENAME).read_bytes())
            with (directory / ARRAYS_FILENAME).open("rb") as file, np.load(file) as arrays:
                return _assemble_model(msgspec.convert(record, _Metadata), dict(arrays))
        except (*CORRUPT_FILE_ERRORS, OSError, MemoryError) as error:
            raise AsradaptError(
                f"{directory}: the topic model is corrupt ({error}). Train the profile again."
            ) from error


def _assemble_model(metadata: _Metadata, arrays: dict[str, NDArray]) -> TopicModel:
    """Build a model from its stored parts. Raise ValueError if their shapes disagree."""

    def get_array(name: str, *shape: int) -> NDArray[np.float32]:
        if arrays[name].shape != shape:
            raise ValueError(f"{name} has shape {arrays[name].shape}, not {shape}")
        return arrays[name].astype(np.float32, copy=False)

    topic_count, term_count = len(metadata.topics), len(metadata.terms)
    term_of_word = arrays["term_of_word"].astype(np.int32)
    if (
        term_of_word.shape != (len(metadata.words),)
        or ((term_of_word < 0) | (term_of_word >= term_count)).any()
    ):
        raise ValueError("its words and terms do not match")
    counts = np.zeros((term_count, topic_count), np.int32)
    counts.ravel()[arrays["counted"]] = arrays["counts"]
    idf = get_array("idf", term_count + len(metadata.words))
    feature_count = int(np.count_nonzero(idf))
    linear = LinearClassifier(
        idf,
        get_array("ridge", feature_count, topic_count),
        get_array("intercepts", topic_count),
        get_array("bayes", feature_count, topic_count),
        get_array("trust", topic_count),
    )
    terms = TermVocabulary(
        metadata.terms, metadata.words, term_of_word, metadata.lang, metadata.stemming
    )
    return TopicModel(metadata.topics, terms, Unigrams(counts), linear, metadata.settings)
