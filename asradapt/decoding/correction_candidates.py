"""Candidate corrections: profile phrases that sound like a span and that the LM prefers there."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from asradapt.adapt.mixture import Mixture
from asradapt.decoding.phonetic_encoder import load_phonetic_encoder
from asradapt.decoding.phonetic_index import PhoneticIndex, PhoneticMatch, Phrase
from asradapt.decoding.word_timing import find_sentence_boundaries
from asradapt.graph.hotword_boosting import compute_hotword_probs
from asradapt.ngram.model import EOS, UNK
from asradapt.profile.store import Profile
from asradapt.text.spoken import verbalize_text
from asradapt.text.word import Word
from asradapt.text.written import capitalize_first_word, write_words

MAX_SPAN_WORDS = 3
MAX_WORDS, MAX_PAIRS = 50_000, 50_000  # the most frequent ones; hotwords are in addition
HOTWORD_COUNT = 100  # the occurrence count attributed to a hotword
MIN_LM_SCORE_DELTA = 2.0  # in nats, over the original words
MAX_LOG_RATIO = 10.0  # caps the evidence from a sentence that the documents repeat
CONFIDENT_LOG_PROB = -0.05  # in-vocabulary words with a higher score are never replaced
BACKGROUND_WEIGHT = 0.04  # of the background model, in a word's in-domain probability
DOMAIN_MATCH_LOG_RATIOS = (3.0, 4.5)  # a word's mean log ratio out of domain, and in domain
_PRIOR_LOG_RATIO, _PRIOR_WORD_COUNT = 4.0, 10  # smooth the domain match of a short window
_CONTEXT_WORDS = 2
_END_PROB, _MIN_BACKGROUND_PROB = 0.05, 1e-9
# A word without digits, and the punctuation on either side of it.
_WORD_PATTERN = re.compile(r"(\W*)([^\W\d_]+(?:['-][^\W\d_]+)*)(\W*)")


@dataclass(frozen=True)
class Candidate:
    """`text` would replace a window's written tokens from `start` up to `end`."""

    start: int
    end: int
    text: str
    match: PhoneticMatch
    features: dict[str, float]
    is_oov: bool  # whether the pronunciation dictionary lacks one of its words
    replaces_dictionary_word: bool


class _Span(NamedTuple):
    start: int
    end: int
    left: list[str]  # in spoken form, like the next two
    old: list[str]
    right: list[str]
    written_text: str  # without punctuation
    punctuation: tuple[str, str]  # before and after the span
    begins_sentence: bool


def _collect_phrases(profile: Profile) -> list[Phrase]:
    """Return the profile's words, its recurring bigrams and its hotwords."""
    get_spelling, counts = profile.forms.get_spelling, profile.word_counts
    words = sorted(filter(_WORD_PATTERN.fullmatch, counts), key=lambda word: -counts[word])[
        :MAX_WORDS
    ]
    phrases = [Phrase(word, get_spelling(word), counts[word]) for word in words]
    ids, word_count = profile.read_passages()[0], len(profile.words)
    is_kept = np.array(list(map(set(words).__contains__, profile.words)))[ids]
    keys = (ids[:-1] * np.int64(word_count) + ids[1:])[is_kept[:-1] & is_kept[1:]]
    keys, pair_counts = np.unique(keys, return_counts=True)
    for index in np.argsort(-pair_counts, kind="stable")[
        : min(MAX_PAIRS, np.count_nonzero(pair_counts > 1))
    ]:
        pair = [profile.words[word] for word in divmod(keys[index], word_count)]
        phrases.append(
            Phrase(" ".join(pair), " ".join(map(get_spelling, pair)), int(pair_counts[index]))
        )
    for entry in profile.hotwords:
        spoken, hint = " ".join(entry.spoken), " ".join(entry.sounds_like)
        phrases.append(Phrase(spoken, " ".join(map(get_spelling, entry.spoken)), HOTWORD_COUNT))
        phrases += [Phrase(spoken, hint, HOTWORD_COUNT, is_hinted=True)] if hint else []
    return phrases


class CandidateFinder:
    """`encode_words` is the engine's tokenizer, whose ids must be ranks by frequency."""

    def __init__(self, profile: Profile, encode_words: Callable[[str], list[int]]) -> None:
        self._profile, self._encode_words = profile, encode_words
        self._phonetic_index = PhoneticIndex(profile.key, lambda: _collect_phrases(profile))
        self._get_background_prob = lru_cache(100_000)(self._estimate_background_prob)
        self._boosts = {entry.spoken: entry.boost for entry in profile.hotwords}
        self._hotword_probs = compute_hotword_probs(profile.hotwords, None)
        self._hotword_lengths: dict[str, set[int]] = {}  # by first word
        for words in self._boosts:
            self._hotword_lengths.setdefault(words[0], set()).add(len(words))

    def find_candidates(
        self, texts: Sequence[str], log_probs: NDArray, mixture: Mixture
    ) -> Iterator[Candidate]:
        """`log_probs` has the acoustic log probability of each of the written `texts`."""
        lang = self._profile.lang
        spans = list(self._find_uncertain_spans(texts, log_probs))
        sentences, proposals = [verbalize_text(" ".join(texts), lang)], []
        span_matches = self._phonetic_index.find_matches([span.written_text for span in spans])
        for span, matches in zip(spans, span_matches, strict=True):
            old_row = len(sentences)
            sentences.append([*span.left, *span.old, *span.right])
            for match in matches:
                if self._is_minimal_substitution(span.old, new := match.phrase.spoken.split()):
                    proposals.append((span, match, old_row, len(sentences)))
                    sentences.append([*span.left, *new, *span.right])

        log_probs_by_row, log_ratios = self._score_sentences(sentences, mixture)
        mean_log_ratio = (log_ratios[0] + _PRIOR_WORD_COUNT * _PRIOR_LOG_RATIO) / (
            len(texts) + _PRIOR_WORD_COUNT
        )
        domain_match = float(np.interp(mean_log_ratio, DOMAIN_MATCH_LOG_RATIOS, [0, 1]))
        for span, match, old_row, row in proposals:
            if log_probs_by_row[row] - log_probs_by_row[old_row] >= MIN_LM_SCORE_DELTA:
                yield self._build_candidate(
                    span,
                    match,
                    min(log_ratios[row] - log_ratios[old_row], MAX_LOG_RATIO),
                    domain_match,
                )

    def _find_uncertain_spans(self, texts: Sequence[str], log_probs: NDArray) -> Iterator[_Span]:
        """Yield uncertain or OOV spans within a sentence that have no digits or symbols."""
        lang, word_counts = self._profile.lang, self._profile.word_counts
        verbalized = [verbalize_text(text, lang) for text in texts]

        def get_spoken_words(start: int, end: int) -> list[str]:
            return list(chain.from_iterable(verbalized[start:end]))

        for sentence_start, sentence_end in pairwise(find_sentence_boundaries(texts, lang)):
            for start in range(sentence_start, sentence_end):
                parts = []
                for end in range(start + 1, min(start + MAX_SPAN_WORDS, sentence_end) + 1):
                    if not (
                        verbalized[end - 1] and (part := _WORD_PATTERN.fullmatch(texts[end - 1]))
                    ):
                        break
                    parts.append(part)
                    old = get_spoken_words(start, end)
                    if log_probs[
                        start:end
                    ].sum() < CONFIDENT_LOG_PROB or not word_counts.keys() >= set(old):
                        yield _Span(
                            start,
                            end,
                            left=get_spoken_words(
                                max(sentence_start, start - _CONTEXT_WORDS), start
                            ),
                            old=old,
                            right=get_spoken_words(end, min(sentence_end, end + _CONTEXT_WORDS)),
                            written_text=" ".join(part[2] for part in parts),
                            punctuation=(parts[0][1], parts[-1][3]),
                            begins_sentence=start == sentence_start and parts[0][2][0].isupper(),
                        )

    def _is_minimal_substitution(self, old: list[str], new: list[str]) -> bool:
        """Whether the edit is no pure insertion or deletion, and no shorter span makes it."""
        shorter, longer = sorted((f" {' '.join(words)} " for words in (old, new)), key=len)
        is_padded = new[0] == old[0] or new[-1] == old[-1]
        return shorter not in longer and (tuple(new) in self._boosts or not is_padded)

    def _build_candidate(
        self, span: _Span, match: PhoneticMatch, log_ratio: float, domain_match: float
    ) -> Candidate:
        new, lexicon = match.phrase.spoken.split(), load_phonetic_encoder().lexicon
        written = write_words(list(map(Word, new)), self._profile.forms, self._profile.lang)
        text = " ".join(word.text for word in written)
        return Candidate(
            span.start,
            span.end,
            (capitalize_first_word(text) if span.begins_sentence else text).join(span.punctuation),
            match,
            features={
                "phonetic_distance": match.distance,
                "is_homophone": float(match.distance == 0),
                "word_count_reduction": len(span.old) - len(new),
                "log_count": np.log1p(match.phrase.occurrence_count),
                "log_ratio": log_ratio,
                "in_domain_log_ratio": log_ratio
                * (1.0 if tuple(new) in self._boosts else domain_match),
            },
            is_oov=not all(word in lexicon for word in new),
            replaces_dictionary_word=len(span.old) == 1 and span.old[0] in lexicon,
        )

    def _score_sentences(
        self, sentences: list[list[str]], mixture: Mixture
    ) -> tuple[NDArray, NDArray]:
        """Return each sentence's in-domain log probability, and its log ratio to the background."""
        tokens, rows = mixture.components.encode_sentences(sentences).deduplicate_ngrams()
        domain_probs = (mixture.predict_topic_probs(tokens) * (tokens.words != UNK))[rows]
        words = [word for sentence in sentences for word in (*sentence, "")]
        background_probs = np.fromiter(map(self._get_background_prob, words), float)
        for index, word in enumerate(words):
            for word_count in self._hotword_lengths.get(word, ()):
                phrase = tuple(words[index : index + word_count])
                if boost := self._boosts.get(phrase):
                    domain_probs[index] *= boost
                    domain_probs[index] += self._hotword_probs[phrase]
                    domain_probs[index + 1 : index + word_count] = (
                        1  # the first word carries the hotword's probability
                    )
        starts = np.flatnonzero(np.roll(tokens.words[rows] == EOS, 1))
        return (
            np.add.reduceat(np.log(domain_probs + BACKGROUND_WEIGHT * background_probs), starts),
            np.add.reduceat(np.log1p(domain_probs / background_probs), starts),
        )

    def _estimate_background_prob(self, word: str) -> float:
        """Apply Zipf's law to each token id. The empty word is the end of a sentence."""
        if not word:
            return _END_PROB
        ranks = (np.maximum(self._encode_words(form), 300) for form in (word, word.title()))
        return max(0.01 * np.prod(10 / form_ranks) for form_ranks in ranks) + _MIN_BACKGROUND_PROB
