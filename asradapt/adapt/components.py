"""The static components of the mixture, over one merged vocabulary."""

from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path

import kenlm
import numpy as np
from numpy.typing import NDArray

from asradapt.adapt.corpus_statistics import CorpusStatistics, count_topic_words
from asradapt.adapt.ngram_batch import NgramBatch
from asradapt.adapt.unigram_rescaling import Histories
from asradapt.ngram.mixing import merge_vocabularies
from asradapt.ngram.model import BOS, SPECIAL_WORDS, UNK, NgramModel
from asradapt.profile.store import Profile, report_corruption
from asradapt.system.temp_paths import provide_ascii_path

LN_10 = np.log(10.0)
DOMAIN_WEIGHT_RANGE = (0.15, 0.7)  # initial weight of the in-domain LMs, from no text to unlimited
HALF_SATURATION_WORD_COUNT = 100_000


class Components:
    """The general LM, each topic's LM and, if available, the recognizer's baseline LM.

    Instances are immutable, so streams in any threads may share one.
    """

    def __init__(
        self,
        profile: Profile,
        baseline: NgramModel | None = None,
        first_pass: NgramModel | None = None,
        *,
        morphology: bool = True,
    ) -> None:
        self.profile = profile
        self.topic_model = profile.topic_model  # read now, in case the profile is trained again
        self._morphology = class_lm = profile.morphology if morphology else None
        # A model with no tables contributes only its vocabulary.
        vocabularies = [profile.words, class_lm.words if class_lm else list(SPECIAL_WORDS)]
        models = [
            *(NgramModel(words, []) for words in vocabularies),
            *filter(None, (baseline, first_pass)),
        ]
        self.word_ids, mapped_models = merge_vocabularies(models)
        self._morphology_ids = mapped_models[1].local_ids
        self.baseline = mapped_models[2] if baseline else None
        self.first_pass = mapped_models[-1] if first_pass else None
        words = list(self.word_ids)
        self._spellings = np.array(words, object)
        self.names = ["general", *profile.topics, *(["recognizer"] if baseline else [])]

        word_count = sum(topic.words for topic in profile.manifest.topics)
        min_weight, max_weight = DOMAIN_WEIGHT_RANGE
        self.domain_weight = (
            min_weight
            + (max_weight - min_weight) * word_count / (word_count + HALF_SATURATION_WORD_COUNT)
            if baseline
            else 1.0
        )

        self.arpa_paths = [profile.general_arpa, *map(profile.topic_arpa, profile.topics)]
        self._models = [_load_kenlm_model(path) for path in self.arpa_paths]
        self.ngram_width = max(3, *(model.order for model in self._models))
        self._is_known = np.zeros((len(words), len(self.names)), bool)
        for column, model in enumerate(self._models):
            self._is_known[: len(profile.words), column] = list(
                map(model.__contains__, profile.words)
            )
        if self.baseline:
            self._is_known[:, -1] = self.baseline.local_ids[:-1] != UNK
        self.unigrams = self._estimate_unigrams()
        self._oov_masses = np.array(
            [self.unigrams[~is_known].sum() for is_known in self._is_known.T]
        )

        self.is_hotword = np.zeros(len(words), bool)
        self.is_hotword[
            [
                self.word_ids.get(word, BOS)
                for hotword in profile.hotwords
                for word in hotword.spoken
            ]
        ] = True

        self._statistics = CorpusStatistics.from_profile(profile)
        self.passage_index = self._statistics.passage_index
        self.salience = self.passage_index.salience[self._map_to_profile_ids(np.arange(len(words)))]
        self.has_text = np.array(count_topic_words(profile)) > 0
        self._out_of_profile_mass = self.unigrams[UNK] + self.unigrams[len(profile.words) :].sum()
        # Whether the general LM equals the LM that is rescaled, and so adds no information.
        self.is_general_redundant = self.has_text.all() and not (
            class_lm or profile.manifest.general
        )

    def encode_sentences(self, sentences: Sequence[Sequence[str]]) -> NgramBatch:
        return NgramBatch.from_sentences(sentences, self.word_ids, self.ngram_width)

    def compute_probs(self, tokens: NgramBatch, topics: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Return P(word | history) for each token, with a column for each of `names`.

        `topics` masks the topic LMs to evaluate, in one row or a row per token. The columns of the
        others are 0.
        """
        log10_probs = np.full((len(tokens.positions), len(self.names)), -np.inf)
        log10_probs[:, 0] = self._score_with_kenlm(self._models[0], tokens)
        topics = np.broadcast_to(topics, (len(tokens.positions), len(self.has_text)))
        for topic in np.flatnonzero(topics.any(axis=0)).tolist():
            rows = np.flatnonzero(topics[:, topic])
            log10_probs[rows, 1 + topic] = self._score_with_kenlm(
                self._models[1 + topic], tokens.select_rows(rows)
            )
        if self.baseline:
            log10_probs[:, -1] = self.baseline.model.log10_probs(
                self.baseline.local_ids[tokens.ngrams]
            )
        probs = np.exp(log10_probs * LN_10)
        if self._morphology:
            class_probs = self._morphology.compute_probs(
                self._morphology_ids[tokens.ngrams[:, -3:]]
            )
            probs[:, 0] += self._morphology.weight * (class_probs - probs[:, 0])
        # Each model's <unk> mass is distributed over its OOV words by unigram probability.
        oov_fractions = self.unigrams[tokens.words, None] / self._oov_masses
        return probs * np.where(self._is_known[tokens.words], 1.0, oov_fractions)

    def look_up_histories(self, tokens: NgramBatch) -> Histories:
        return Histories(
            self._statistics.rescaler, self.profile.order, self._map_to_profile_ids(tokens.ngrams)
        )

    def compute_rescaled_probs(
        self, tokens: NgramBatch, histories: Histories, topics: NDArray
    ) -> NDArray:
        """Rescale the in-domain LM to each topic, and interpolate by the rows of `topics`."""
        probs = histories.interpolate_rescaled(self._statistics.topic_factors, topics)
        return probs * np.where(
            histories.words == UNK, self.unigrams[tokens.words] / self._out_of_profile_mass, 1
        )

    def compute_unadapted_probs(self, tokens: NgramBatch) -> NDArray[np.float64]:
        """Interpolate the general and baseline LMs with their initial weights."""
        return self.interpolate_unadapted(self.compute_probs(tokens, np.zeros_like(self.has_text)))

    def interpolate_unadapted(self, probs: NDArray) -> NDArray[np.float64]:
        return probs[:, 0] * self.domain_weight + probs[:, -1] * (1 - self.domain_weight)

    def _map_to_profile_ids(self, ids: NDArray) -> NDArray:
        return np.where(ids < len(self.profile.words), ids, UNK)

    def _score_with_kenlm(self, model: kenlm.Model, tokens: NgramBatch) -> NDArray[np.float32]:
        text = " ".join(self._spellings[tokens.sequence].tolist()).encode()
        scores = map(itemgetter(0), model.full_scores(text, False, False))
        return np.fromiter(scores, np.float32, len(tokens.sequence))[tokens.positions]

    def _estimate_unigrams(self) -> NDArray[np.float64]:
        """Return unigram probabilities from the profile's counts and the baseline LM."""
        counts = np.ones(len(self.word_ids))
        profile_counts = list(self.profile.word_counts.values())
        counts[len(self.profile.words) - len(profile_counts) : len(self.profile.words)] += (
            profile_counts
        )
        unigrams = counts / counts.sum()
        if self.baseline:
            baseline_probs = (
                10.0 ** self.baseline.model.tables[0].log10_prob[self.baseline.local_ids[:-1]]
            )
            unigrams += np.where(self._is_known[:, -1], baseline_probs, 0)
        unigrams[BOS] = 0
        return unigrams / unigrams.sum()


def _load_kenlm_model(path: Path) -> kenlm.Model:
    config = kenlm.Config()
    config.show_progress = False
    config.arpa_complain = kenlm.ARPALoadComplain.NONE
    with report_corruption(path), provide_ascii_path(path) as name:
        try:
            return kenlm.Model(name, config)
        except OSError as error:
            raise ValueError("kenlm cannot read it") from error
