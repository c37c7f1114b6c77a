"""The statistics that the mixture derives from a profile's training text."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from asradapt.adapt.array_cache import load_cached_record
from asradapt.adapt.passage_index import PassageIndex
from asradapt.adapt.unigram_rescaling import Rescaler, ScalingFactors
from asradapt.ngram.corpus import create_vocabulary, encode_words
from asradapt.ngram.counting import count_ngrams
from asradapt.ngram.estimation import build_smoothed_model
from asradapt.ngram.model import EOS
from asradapt.profile.store import PASSAGES, Profile
from asradapt.text.stemming import stem_words

TOPIC_PRIOR_COUNT = 4  # pseudo-count that shrinks a rare word's topic factors toward 1


@dataclass(frozen=True)
class CorpusStatistics:
    """All arrays are indexed by the profile's word ids."""

    passage_index: PassageIndex
    rescaler: Rescaler
    topic_factors: ScalingFactors

    @classmethod
    def from_profile(cls, profile: Profile) -> CorpusStatistics:
        manifest = profile.manifest
        profile.get_verified_path(PASSAGES)  # raises if it is corrupt, even on a cache hit
        inputs = (profile.key, profile.lang, profile.order, manifest.topics, manifest.files)
        return load_cached_record(
            cls, inputs, lambda: cls._compute_statistics(profile), profile_key=profile.key
        )

    @classmethod
    def _compute_statistics(cls, profile: Profile) -> CorpusStatistics:
        words, (ids, offsets) = profile.words, profile.read_passages()
        # kenlm cannot enumerate a history's successors, so the n-grams are recounted.
        levels = count_ngrams(ids, len(words), profile.order)
        rescaler = Rescaler.from_model(build_smoothed_model(words, levels, "kneser-ney", ()))
        factors = _compute_topic_factors(ids, count_topic_words(profile), len(words))
        stem_ids = encode_words(create_vocabulary(), stem_words(words, profile.lang))
        return cls(
            PassageIndex.from_corpus(ids, offsets, stem_ids),
            rescaler,
            ScalingFactors.from_values(rescaler, factors),
        )


def count_topic_words(profile: Profile) -> list[int]:
    """Return each topic's word count in the training text, which stores topics consecutively."""
    return [0 if topic.ready_made else topic.words for topic in profile.manifest.topics]


def _compute_topic_factors(
    ids: NDArray, word_counts: list[int], vocabulary_size: int
) -> NDArray[np.float32]:
    """Return [word, topic]: the ratio of its frequency in the topic to that in all text."""
    words = ids[ids > EOS]
    factors = np.empty((vocabulary_size, len(word_counts)), np.float32)
    totals = np.bincount(words, minlength=vocabulary_size) + TOPIC_PRIOR_COUNT
    for topic, topic_words in enumerate(np.split(words, np.cumsum(word_counts, dtype=int))[:-1]):
        scaled = np.bincount(topic_words, minlength=vocabulary_size) * (
            len(words) / max(len(topic_words), 1)
        )
        factors[:, topic] = (scaled + TOPIC_PRIOR_COUNT) / totals
    return factors
