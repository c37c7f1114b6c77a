"""The segmenter's span features and their weights."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from asradapt.analysis.segmentation.cohesion import (
    PolyaUrn,
    compute_resultant_lengths,
    compute_span_sums,
    score_mean_shifts,
)
from asradapt.text.languages.rules import parse_word_set
from asradapt.text.spoken import verbalize_text
from asradapt.text.stemming import get_stop_words, stem_words
from asradapt.topics.calibration import Floats
from asradapt.topics.model import TopicModel

# Printed by scripts/fit_segmenter.py. The key is (has a topic model, has sentence embeddings).
WEIGHTS: dict[tuple[bool, bool], dict[str, float]] = {
    (False, False): {
        "bias": 0.51,
        "log_length": -0.64,
        "word_repetition": 0.13,
        "rare_word_repetition": 0.16,
        "boundary_overlap_1": -1.34,
        "boundary_overlap_2": -0.21,
        "name_repetition": 0.14,
        "person_and_tense": 0.67,
        "punctuation": 0.28,
        "sentence_length": 0.35,
        "word_length": 0.85,
        "opening_connective": -0.82,
        "opening_anaphora": -0.35,
    },
    (True, False): {
        "bias": 0.42,
        "log_length": -0.6,
        "word_repetition": 0.12,
        "rare_word_repetition": 0.11,
        "boundary_overlap_1": -1.07,
        "boundary_overlap_2": -0.46,
        "name_repetition": 0.15,
        "person_and_tense": 0.64,
        "punctuation": 0.17,
        "sentence_length": 0.38,
        "word_length": 0.67,
        "opening_connective": -0.79,
        "opening_anaphora": -0.29,
        "topic_likelihood": 0.45,
    },
    (True, True): {
        "bias": -2.92,
        "log_length": -3.31,
        "word_repetition": 0.06,
        "rare_word_repetition": 0.04,
        "boundary_overlap_1": -1.28,
        "boundary_overlap_2": 0.12,
        "name_repetition": 0.21,
        "person_and_tense": 0.22,
        "punctuation": 0.07,
        "sentence_length": 0.16,
        "word_length": 0.36,
        "opening_connective": -0.7,
        "opening_anaphora": -0.07,
        "topic_likelihood": 0.25,
        "embedding_cohesion": 6.59,
        "embedding_boundary_similarity": -5.86,
    },
    (False, True): {
        "bias": -3.49,
        "log_length": -3.78,
        "word_repetition": 0.06,
        "rare_word_repetition": 0.05,
        "boundary_overlap_1": -1.5,
        "boundary_overlap_2": 0.23,
        "name_repetition": 0.21,
        "person_and_tense": 0.18,
        "punctuation": 0.07,
        "sentence_length": 0.1,
        "word_length": 0.42,
        "opening_connective": -0.68,
        "opening_anaphora": -0.07,
        "embedding_cohesion": 7.55,
        "embedding_boundary_similarity": -6.13,
    },
}

STEM_LETTERS = 6  # joins what a stemmer keeps apart: "econom-y", "econom-ist"
_WORDS = PolyaUrn(concentration=67, count_power=2.1, unseen_mass=78_000, repeat_power=2.36)
_NAMES = PolyaUrn(concentration=10, unseen_mass=200)
_STYLE_MARKERS = PolyaUrn(concentration=15)
_NAME = re.compile(r"(?<=\w )[A-ZÀ-Þ]\w+")
_PUNCTUATION_OR_DIGIT = re.compile(r"[^\w\s.]|\d")
_OPENING_WORDS = 6
_NEARBY_SENTENCES = 3


@dataclass(frozen=True)
class _Vocabulary:
    common_words: str = ""  # frequent in every topic
    voices: str = ""  # groups of words that mark who speaks, of whom, and in what tense
    continuations: str = ""  # seldom the first word of a segment
    references: str = ""  # seldom among the first words of a segment


_VOCABULARIES = {
    "en": _Vocabulary(
        common_words="""able actually ago ahead allow already always ask away back bad become begin
        believe best better big bring call came case certain change clear close come consider
        continue course day different early easy end entire example expect fact far feel find
        first follow form found full gave general give given go goes going gone good great group
        half hand happen hard held help high hold hope idea important include increase instead
        interest keep kind knew know known large last late later lead leave left let life like
        likely line little long look lot low made main major make man matter mean meet men month
        move name near need new next number old open order part particular past people place
        plan point possible present probably problem provide public put question reach real
        reason recent remain report result right run saw second see seem seen set several show
        side simply small soon sort start state stop sure system take taken talk tell thing
        think third thought time today together told took top true try turn use usual want way
        week went whole word work world year""",
        voices="""i me my i'm i've i'd | he him his | she her | we us our | you your
        | they them their | was were had | is are has | will would should""",
        continuations="""also and another besides both but furthermore he he's her him his however
        instead it its meanwhile moreover nevertheless or other she she's so still such that
        that's their then therefore these they they're this those thus yet""",
        references="also he her him his however she such their them these they too",
    ),
    "fr": _Vocabulary(
        common_words="""aller an année arriver bon cas chose devoir dire donner fois grand jour
        mettre moment nouveau part passer petit place pouvoir premier prendre rester savoir temps
        tenir trouver venir voir vouloir""",
        voices="""je j'ai me moi mon ma mes | il lui | elle | nous notre nos | vous votre vos
        | ils elles leur leurs | était étaient avait | est sont | sera seront serait""",
        continuations="""ainsi alors aussi car ce ceci cela celle celui cependant ces cet cette donc
        elle elles ensuite et ils leur leurs mais néanmoins or pourtant puis sa ses son
        toutefois""",
        references="aussi cependant ces cette elle elles également eux ils leur leurs lui",
    ),
}


def score_spans(
    sentences: Sequence[str],
    lang: str,
    model: TopicModel | None = None,
    vectors: NDArray | None = None,
) -> Floats:
    """[first, last]: the log score of those sentences as one segment."""
    model = model if model and len(model.topics) > 1 else None
    weights = WEIGHTS[model is not None, vectors is not None]
    scores = np.zeros((len(sentences), len(sentences)))
    for name, table in extract_span_features(sentences, lang, model, vectors).items():
        scores += weights[name] * table
    return scores


def extract_span_features(
    sentences: Sequence[str], lang: str, model: TopicModel | None, vectors: NDArray | None
) -> dict[str, Floats]:
    """Return tables [first, last], or [first, 1] for a feature of a segment's start."""
    words = [verbalize_text(sentence, lang) for sentence in sentences]
    lengths = compute_span_sums(np.ones(len(sentences)))
    tables = {
        "bias": np.ones((len(sentences), 1)),
        "log_length": np.log(np.maximum(lengths, 1)),
        **_extract_lexical_features(words, lang),
        **_extract_style_features(sentences, words, lang),
    }
    if model:
        log_odds = [
            model.term_log_odds[model.terms.encode_terms(tokens)].sum(axis=0) for tokens in words
        ]
        by_topic = compute_span_sums(np.array(log_odds))
        tables["topic_likelihood"] = logsumexp(by_topic, axis=2) - np.log(len(model.topics))
    if vectors is not None:
        similarity, near = vectors @ vectors.T, _NEARBY_SENTENCES
        across = [similarity[max(i - near, 0) : i, i : i + near] for i in range(len(sentences))]
        tables["embedding_cohesion"] = compute_resultant_lengths(vectors)
        tables["embedding_boundary_similarity"] = _make_column(
            [block.max(initial=0) for block in across]
        )
    return tables


def _extract_lexical_features(words: list[list[str]], lang: str) -> dict[str, Floats]:
    distinct = list({word for tokens in words for word in tokens} - get_stop_words(lang))
    root = dict(zip(distinct, compute_roots(distinct, lang), strict=True))
    content = [[root[word] for word in tokens if word in root] for tokens in words]
    common_roots = get_common_roots(lang)
    rare = [[item for item in tokens if item not in common_roots] for tokens in content]

    def count_shared_roots(window_size: int) -> Floats:
        shared = [
            set().union(*rare[max(i - window_size, 0) : i])
            & set().union(*rare[i : i + window_size])
            for i in range(len(rare))
        ]
        return np.log1p(_make_column([len(items) for items in shared]))

    return {
        "word_repetition": _WORDS.score_spans(content),
        "rare_word_repetition": _WORDS.score_spans(rare),
        "boundary_overlap_1": count_shared_roots(1),
        "boundary_overlap_2": count_shared_roots(2),
    }


def _extract_style_features(
    sentences: Sequence[str], words: list[list[str]], lang: str
) -> dict[str, Floats]:
    vocabulary = _VOCABULARIES.get(lang, _Vocabulary())
    voice = {word: group for group in vocabulary.voices.split("|") for word in group.split()}
    continuations, references = (
        parse_word_set(vocabulary.continuations),
        parse_word_set(vocabulary.references),
    )
    symbols = [
        ["0" if symbol.isdigit() else symbol for symbol in _PUNCTUATION_OR_DIGIT.findall(s)]
        for s in sentences
    ]
    sizes = np.array([len(tokens) + 1.0 for tokens in words])
    letters = np.array([sum(map(len, tokens)) for tokens in words])
    return {
        "name_repetition": _NAMES.score_spans([_NAME.findall(sentence) for sentence in sentences]),
        "person_and_tense": _STYLE_MARKERS.score_spans(
            [[voice[word] for word in tokens if word in voice] for tokens in words]
        ),
        "punctuation": _STYLE_MARKERS.score_spans(symbols),
        "sentence_length": score_mean_shifts(np.log(sizes), np.ones(len(sizes))),
        "word_length": score_mean_shifts(letters / sizes, sizes),
        "opening_connective": _make_column(
            [not continuations.isdisjoint(tokens[:1]) for tokens in words]
        ),
        "opening_anaphora": _make_column(
            [not references.isdisjoint(s[:_OPENING_WORDS]) for s in words]
        ),
    }


def compute_roots(words: list[str], lang: str) -> list[str]:
    return [stem[:STEM_LETTERS] for stem in stem_words(words, lang)]


@cache
def get_common_roots(lang: str) -> frozenset[str]:
    return frozenset(
        compute_roots(_VOCABULARIES.get(lang, _Vocabulary()).common_words.split(), lang)
    )


def _make_column(values: Sequence[float]) -> Floats:
    return np.array(values, np.float64)[:, None]
