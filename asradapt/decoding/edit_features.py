"""The evidence for each proposed edit, as features of the edit classifier."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product, starmap

import numpy as np
from rapidfuzz.distance import Indel, Levenshtein

from asradapt.adapt.mixture import Mixture
from asradapt.decoding.edit_proposals import Edit, SpokenWords, flatten_words
from asradapt.decoding.hotword_set import HotwordSet
from asradapt.decoding.logistic_model import Features
from asradapt.decoding.phonetic_encoder import load_phonetic_encoder
from asradapt.decoding.word_fusion import WordScorer, compute_oov_prob
from asradapt.ngram.model import EOS, UNK
from asradapt.text.minimal_pairs import get_zipf_frequency

CONTEXT_WORDS = 2
HOTWORD_SIMILARITY = 0.75
RARE_WORD_ZIPF = 3.5  # about 3 occurrences per million words
_SCORE_NAMES = ("acoustic", "mixture", "density_ratio", "beam", "match")


@dataclass(frozen=True)
class SegmentEvidence:
    """What is known of a segment before any edit. Hypotheses are in spoken form."""

    words: list[SpokenWords]  # of each written word of the unbiased hypothesis
    uncertainty: float  # of the acoustic model, from 0 to 1
    beam: SpokenWords  # the best hypothesis with shallow fusion
    first_pass: list[SpokenWords]  # a sample of the first pass's posterior; empty without one
    domain_match: float  # mean log ratio of the mixture to the background, per recent word


def compress_score(nats: float) -> float:
    """Linear near 0 and a square root beyond, so that no one score outvotes all the others."""
    return math.copysign(math.sqrt(abs(nats) + 1) - 1, nats)


def add_acoustic_features(features: Features, acoustic_delta: float) -> Features:
    """`acoustic_delta` is the edit's log likelihood less that of the unbiased hypothesis."""
    score = compress_score(min(acoustic_delta, 5.0))
    is_nonword, is_alone = features["removes_nonword"], features["lacks_first_pass"]
    features = features | {"acoustic": score, "acoustic_if_nonword": score * is_nonword}
    # On clear speech, which has no first pass, the scores have coefficients of their own.
    return features | {f"{name}_alone": is_alone * features[name] for name in _SCORE_NAMES}


def compute_edit_features(
    edits: Sequence[Edit],
    evidence: SegmentEvidence,
    mixture: Mixture,
    scorer: WordScorer,
    hotwords: HotwordSet,
) -> list[Features]:
    """Return the features that need no forced alignment."""
    words, profile = evidence.words, mixture.components.profile
    lang, word_counts = profile.lang, profile.word_counts
    unbiased = flatten_words(words)
    phrases = []
    for edit in edits:
        left = flatten_words(words[: edit.start])[-CONTEXT_WORDS:]
        right = flatten_words(words[edit.end :])[:CONTEXT_WORDS]
        old = flatten_words(words[edit.start : edit.end])
        phrases += [(*left, *old, *right), (*left, *edit.spoken, *right)]
    mixture_deltas = (
        np.diff(_score_phrases(phrases, mixture, hotwords).reshape(-1, 2)).ravel().tolist()
    )
    ratios = [scorer.score_spoken((), phrase).log_ratio for phrase in phrases]
    hotword_counts = list(map(hotwords.count_phrases, phrases))

    def measure_distances(hypothesis: SpokenWords) -> np.ndarray:
        others = [evidence.beam, *evidence.first_pass]
        return np.array([Levenshtein.distance(hypothesis, other) for other in others])

    def is_in_profile(word: str) -> bool:
        return word in word_counts or word in hotwords.word_probs

    def get_min_zipf(span: SpokenWords) -> float:
        return min((get_zipf_frequency(word, lang) for word in span), default=5.0)

    if lang == "en":
        load_phonetic_encoder().prefetch_words(map(" ".join, phrases))
    distances, uncertainty = measure_distances(unbiased), evidence.uncertainty
    match = min(max(evidence.domain_match, -0.5), 4.0)
    rows = []
    for index, edit in enumerate(edits):
        old, new = flatten_words(words[edit.start : edit.end]), edit.spoken
        before, after = flatten_words(words[: edit.start]), flatten_words(words[edit.end :])
        gains = distances - measure_distances((*before, *new, *after))
        size = max(len(old), len(new))
        agreement = float(gains[1:].mean()) / size if evidence.first_pass else 0.0
        density_ratio = compress_score(ratios[2 * index + 1] - ratios[2 * index])
        is_known = all(map(is_in_profile, new))
        is_nonword = get_min_zipf(old) == 0 and not all(map(is_in_profile, old))
        spellings = {new, hotwords.hints.get(new) or new}
        similarity = max(_measure_similarity(old, spelling, lang) for spelling in spellings)
        hotword_change = float(np.sign(hotword_counts[2 * index + 1] - hotword_counts[2 * index]))
        rows.append(
            {
                "bias": 1.0,
                "mixture": compress_score(mixture_deltas[index]),
                "density_ratio": density_ratio,
                "beam": float(gains[0]) / size,
                "first_pass": agreement,
                "lacks_first_pass": float(not evidence.first_pass),
                "first_pass_by_match": agreement * match,
                "first_pass_by_uncertainty": agreement * uncertainty,
                "match": match,
                "uncertainty": uncertainty,
                "similarity": similarity,
                "nonword_similarity": is_nonword * is_known * similarity,
                "size": math.log(size),
                "is_deletion": float(not new),
                "is_insertion": float(not old),
                "removes_nonword": float(is_nonword),
                "adds_rare_word": float(is_known and get_min_zipf(new) < RARE_WORD_ZIPF),
                "adds_unknown_word": float(not is_known),
                "adds_hotword": hotword_change,
                "sounds_like_hotword": float(
                    hotword_change > 0 and similarity >= HOTWORD_SIMILARITY
                ),
            }
        )
    return rows


def _measure_similarity(old: SpokenWords, new: SpokenWords, lang: str) -> float:
    """Return a value from 0 to 1: phonetic in English, and of the spellings in other languages."""
    if lang != "en" or "".join(old) == "".join(new):
        return Indel.normalized_similarity("".join(old), "".join(new))
    codes = (load_phonetic_encoder().encode_text(" ".join(span)) for span in (old, new))
    return max(starmap(Levenshtein.normalized_similarity, product(*codes)), default=0.0)


def _score_phrases(
    phrases: Sequence[SpokenWords], mixture: Mixture, hotwords: HotwordSet
) -> np.ndarray:
    """Return each phrase's log probability under the whole mixture, without a sentence end."""
    if not phrases:
        return np.empty(0)
    batch = mixture.components.encode_sentences(phrases)
    tokens, rows = batch.deduplicate_ngrams()
    words = [word for phrase in phrases for word in (*phrase, "")]
    # The mixture gives an unknown word the probability of all of them, whatever its spelling.
    probs = np.where(batch.words == UNK, 0, mixture.predict_probs(tokens)[rows])
    probs += [hotwords.word_probs.get(word, 0) + compute_oov_prob(len(word) + 1) for word in words]
    log_probs = np.where(batch.words == EOS, 0, np.log(probs))
    return np.add.reduceat(log_probs, np.cumsum([0, *(len(p) + 1 for p in phrases[:-1])]))
