"""The unbiased hypothesis of a segment as written words, and forced alignment of changes to it."""

import math
from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from asradapt.decoding.edit_proposals import Edit
from asradapt.decoding.edit_rendering import Rendering, render_original
from asradapt.decoding.forced_alignment import AlignmentQuery, score_alignments
from asradapt.decoding.subword_vocabulary import SubwordVocabulary
from asradapt.decoding.word_fusion import list_spoken_forms
from asradapt.engines.parakeet.model import FRAME_S
from asradapt.engines.parakeet.segment_encoding import EncodedSegment
from asradapt.text.minimal_pairs import get_zipf_frequency
from asradapt.text.word import Word

MAX_CLEAR_UNCERTAINTY, MIN_CLEAR_WORD_PROB = 0.06, 0.4


class UnbiasedHypothesis:
    def __init__(self, segment: EncodedSegment, vocabulary: SubwordVocabulary) -> None:
        self.segment, self._vocabulary = segment, vocabulary
        self._token_ids = [emission.token_id for emission in segment.greedy]
        self._prefixes = segment.scorer.root.list_extensions(self._token_ids)
        words = [word for word in vocabulary.split_words(self._token_ids) if word[0]]
        self.texts = [text for text, _ in words]
        self._token_ranges = [indices for _, indices in words]
        self.log_probs: list[float] = []  # of each word's tokens, without its punctuation
        self.words: list[Word] = []
        for text, indices in words:
            emissions = [segment.greedy[index] for index in indices]
            emissions = [e for e in emissions if self._is_spoken(e.token_id)] or emissions
            self.log_probs.append(sum(emission.log_prob for emission in emissions))
            end_frame = emissions[-1].frame + max(emissions[-1].duration, 1)
            start_s = max(
                self._get_time_s(emissions[0].frame), self.words[-1].end_s if self.words else 0
            )
            self.words.append(Word(text, start_s, max(start_s, self._get_time_s(end_frame))))

    @property
    def uncertainty(self) -> float:
        """The mean acoustic cost per word, which accents and noise raise, mapped to 0 to 1."""
        return float(-np.expm1(np.mean(self.log_probs))) if self.log_probs else 1.0

    def is_clear(self, lang: str) -> bool:
        """Whether all words are confident and valid. The first pass then corrects nothing."""
        spoken = (word for text in self.texts for word in list_spoken_forms(text, lang)[0])
        return (
            self.uncertainty <= MAX_CLEAR_UNCERTAINTY
            and min(self.log_probs) >= math.log(MIN_CLEAR_WORD_PROB)
            and all(get_zipf_frequency(word, lang) for word in spoken)
        )

    def score_renderings(
        self, changes: Sequence[tuple[Edit, Rendering, float]]
    ) -> NDArray[np.float64]:
        """Return each rendering's log likelihood less the original's, with one word of context.

        The third item of a change is its minimum difference: below it, the result may be -inf.
        """
        spans = {(edit.start, edit.end): edit for edit, _, _ in changes}
        queries = [self._build_query(e, render_original(self.texts, e)) for e in spans.values()]
        originals = dict(zip(spans, score_alignments(self.segment.scorer, queries), strict=True))
        # Pruning can lose the original's path, and then nothing is known of the edit.
        baselines = np.nan_to_num([originals[e.start, e.end] for e, _, _ in changes], neginf=np.inf)
        queries = [
            self._build_query(edit, rendering)._replace(min_score=baseline + min_delta)
            for (edit, rendering, min_delta), baseline in zip(changes, baselines, strict=True)
        ]
        return score_alignments(self.segment.scorer, queries) - baselines

    def _build_query(self, edit: Edit, rendering: Rendering) -> AlignmentQuery:
        greedy, ranges = self.segment.greedy, self._token_ranges
        nearby = range(max(edit.start - 1, 0), min(edit.end + 1, len(ranges)))
        # The model's own tokenization of a word may differ from the tokenizer's.
        emitted = {self.texts[i]: self._token_ids[ranges[i].start : ranges[i].stop] for i in nearby}
        texts = filter(None, (rendering.previous, *rendering.words, rendering.following))
        token_ids = list(chain(*(emitted.get(t) or self._vocabulary.encode_word(t) for t in texts)))
        first = ranges[edit.start - 1].start if edit.start else 0
        return AlignmentQuery(
            self._prefixes[first],
            token_ids,
            start_frame=greedy[first].frame if edit.start else 0,
            last_frame=greedy[ranges[edit.end][-1]].frame if rendering.following else None,
        )

    def _is_spoken(self, token_id: int) -> bool:
        return self._vocabulary.token_texts[token_id] not in (".", ",", "?", "!", ":")

    def _get_time_s(self, frame: int) -> float:
        return round(min(self.segment.start_s + frame * FRAME_S, self.segment.end_s), 3)
