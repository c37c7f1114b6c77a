"""The final text of a segment: the unbiased hypothesis, with the edits that have evidence."""

import math
from collections.abc import Sequence
from pathlib import Path

from asradapt.adapt.hypotheses import Hypothesis, NBest
from asradapt.adapt.stream import Stream
from asradapt.decoding.edit_features import compress_score
from asradapt.decoding.edit_proposals import SpokenWords
from asradapt.decoding.edit_rendering import capitalize_word, render_original
from asradapt.decoding.logistic_model import Features, load_logistic_models
from asradapt.decoding.word_fusion import SENTENCE_ENDS
from asradapt.engines.parakeet.biasing import ProfileBiaser
from asradapt.engines.parakeet.edit_selection import (
    ScoredEdit,
    align_edits,
    is_permitted,
    select_edits,
)
from asradapt.engines.parakeet.model import ParakeetModel
from asradapt.engines.parakeet.segment_encoding import encode_segment
from asradapt.engines.parakeet.spoken_form import Numerals, find_numerals, verbalize_words
from asradapt.engines.parakeet.unbiased import UnbiasedHypothesis
from asradapt.sound.endpointing import SpeechSegment
from asradapt.text.word import Word
from asradapt.text.word_alignment import distribute_time_span

CLASSIFIERS_PATH = Path(__file__).with_name("classifiers.json")  # from scripts/fit_parakeet.py
CLASSIFIERS = load_logistic_models(CLASSIFIERS_PATH)
MIN_LOG_ODDS = 0.4  # edits near even odds removed no errors in cross-validation
LOG_ODDS_PER_FUSION_NAT = 1.5  # how `Weights.fusion` shifts the classifier's threshold


class SecondPass:
    """Decodes the segments of one stream, in order. Without `biaser` the result is unbiased."""

    def __init__(
        self, model: ParakeetModel, lang: str, biaser: ProfileBiaser | None, stream: Stream | None
    ) -> None:
        self.model, self.lang, self._biaser, self._stream = model, lang, biaser, stream
        self._is_sentence_start = True

    def encode_segment(self, segment: SpeechSegment) -> UnbiasedHypothesis:
        """This does not read the stream, so any thread may run it ahead."""
        return UnbiasedHypothesis(encode_segment(self.model, segment), self.model.vocabulary)

    def decode_segment(
        self, unbiased: UnbiasedHypothesis, first_pass: Sequence[NBest]
    ) -> Hypothesis:
        edits: list[ScoredEdit] = []
        numerals: Numerals = {}
        if self._biaser and self._stream and self._stream.weights.fusion > 0:
            edits, spoken = self.find_edits(unbiased, first_pass, self._biaser, self._stream)
            numerals = find_numerals(unbiased.words, spoken, self.lang)
        unbiased.segment.scorer.root.clear_descendants()
        words = [
            word._replace(confidence=CLASSIFIERS["confidence"].compute_prob(features))
            for word, features in apply_edits(unbiased, edits)
        ]
        if words:  # the model starts some segments in lower case
            if self._is_sentence_start:
                words[0] = words[0]._replace(text=capitalize_word(words[0].text))
            self._is_sentence_start = words[-1].text.endswith(SENTENCE_ENDS)
        return Hypothesis(verbalize_words(words, numerals, self.lang), sum(unbiased.log_probs))

    def find_edits(
        self,
        unbiased: UnbiasedHypothesis,
        first_pass: Sequence[NBest],
        biaser: ProfileBiaser,
        stream: Stream,
    ) -> tuple[list[ScoredEdit], list[SpokenWords]]:
        """Return the edits, and the spoken form of each unbiased word."""
        proposals = biaser.propose_edits(unbiased, first_pass, stream)
        evidence, forms = proposals.evidence, biaser.components.profile.forms
        classifier = CLASSIFIERS["two_pass" if biaser.components.first_pass else "one_pass"]
        threshold = MIN_LOG_ODDS - LOG_ODDS_PER_FUSION_NAT * math.log(stream.weights.fusion)
        edits = [
            scored
            for scored in align_edits(unbiased, proposals, forms, classifier, threshold)
            if classifier.compute_log_odds(scored.features) > threshold
            and is_permitted(scored, evidence, self.lang)
        ]
        return select_edits(edits, classifier, threshold), evidence.words


def apply_edits(
    unbiased: UnbiasedHypothesis, edits: Sequence[ScoredEdit]
) -> list[tuple[Word, Features]]:
    """Return the written words, each with the features of its confidence. None is an LM score."""
    uncertainty = unbiased.uncertainty
    pairs = [
        (word, {"bias": 1.0, "uncertainty": uncertainty, "log_odds": _to_log_odds(log_prob)})
        for word, log_prob in zip(unbiased.words, unbiased.log_probs, strict=True)
    ]
    for scored in reversed(edits):
        (start, end, _), rendering = scored.edit, scored.rendering
        original = render_original(unbiased.texts, scored.edit)
        for index, old_text, new_text in (
            (start - 1, original.previous, rendering.previous),
            (end, original.following, rendering.following),
        ):
            if new_text != old_text:
                pairs[index] = pairs[index][0]._replace(text=new_text), pairs[index][1]
        old_words, reading = unbiased.words[start:end], " ".join(original.words)
        start_s = unbiased.words[start - 1].end_s if start else unbiased.segment.start_s
        end_s = unbiased.words[end].start_s if original.following else unbiased.segment.end_s
        if old_words:
            start_s, end_s = old_words[0].start_s, old_words[-1].end_s
        features = {
            "bias": 1.0,
            "uncertainty": uncertainty,
            "is_edited": 1.0,
            "edit_acoustic": compress_score(min(scored.acoustic_delta, 5.0)),
            "edit_first_pass": scored.features["first_pass"],
        }
        new_words = distribute_time_span(rendering.words, start_s, end_s)
        pairs[start:end] = [
            (word._replace(unbiased="" if index else reading), features)
            for index, word in enumerate(new_words)
        ]
        if not new_words and pairs:  # a deletion is recorded on a neighbor
            index = min(start, len(pairs) - 1)
            word, features = pairs[index]
            texts = reading, word.unbiased or word.text
            reading = " ".join(texts if index == start else reversed(texts))
            pairs[index] = word._replace(unbiased=reading), features
    return pairs


def _to_log_odds(log_prob: float) -> float:
    return log_prob - math.log(max(-math.expm1(log_prob), 1e-4))
