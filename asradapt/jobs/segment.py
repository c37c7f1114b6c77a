"""`segment`: cut documents and transcripts where their subject changes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from asradapt.analysis.passages import create_document_passage, split_passage
from asradapt.analysis.segmentation import baselines
from asradapt.analysis.segmentation.crf import segment_sentences
from asradapt.analysis.segmentation.titles import extract_segment_keywords
from asradapt.errors import AsradaptError
from asradapt.jobs.document_batches import map_batches, read_archive
from asradapt.profile.store import Profile, to_profile
from asradapt.recognition.language_selection import select_language
from asradapt.system.paths import StrPath
from asradapt.text.documents import Document
from asradapt.text.spoken import verbalize_text
from asradapt.topics.classifier import classify_words
from asradapt.topics.model import TopicModel
from asradapt.topics.terms import TermVocabulary

Segmenter = Callable[[Sequence[str]], list[int]]  # sentences to the sizes of their segments

FINDERS = ("cache", "bigrams", "periodic")
SELECTORS = ("topics", "history", "all")
KEYWORDS = 4
BATCH_CHARS = 100_000


@dataclass(frozen=True)
class TextSegment:
    sentences: int
    text: str
    keywords: list[str]
    topic: str | None  # if there is a profile, and one of its topics fits
    start_s: float | None
    end_s: float | None


@dataclass(frozen=True)
class Segmentation:
    id: str
    segments: list[TextSegment]

    @property
    def sizes(self) -> list[int]:
        return [part.sentences for part in self.segments]


def segment(
    sources: StrPath | Iterable[StrPath],
    profile: Profile | StrPath | None = None,
    *,
    lines: bool = False,
    min_words: int = 0,
    neural: bool = False,
    candidates: str | None = None,
    select: str | None = None,
    lang: str | None = None,
) -> list[Segmentation]:
    """The segments of each document. `candidates` or `select` picks the thesis's two steps."""
    loaded = None if profile is None else to_profile(profile)
    lang = select_language(lang, loaded)
    model = loaded.topic_model if loaded else None
    segmenter: Segmenter
    if candidates or select:
        if neural or min_words:
            raise AsradaptError(
                "--neural and --min-words belong to the default method. "
                "Leave them out, or leave out --candidates and --select."
            )
        segmenter = _create_baseline_segmenter(candidates, select, loaded, lang)
    else:
        embed = None
        if neural:
            from asradapt.analysis.segmentation.embeddings import SentenceEncoder

            embed = SentenceEncoder(lang)
        segmenter = partial(
            segment_sentences, lang=lang, min_words=min_words, model=model, embed=embed
        )

    def segment_documents(documents: Iterable[Document]) -> list[Segmentation]:
        return [
            _segment_document(document, segmenter, model, lang, lines) for document in documents
        ]

    if neural:  # the encoder has threads, which a fork would lose
        return segment_documents(read_archive(sources))
    return map_batches(segment_documents, read_archive(sources), BATCH_CHARS)


def _segment_document(
    document: Document, segmenter: Segmenter, model: TopicModel | None, lang: str, lines: bool
) -> Segmentation:
    sentences = split_passage(create_document_passage(document), lang, lines)
    sizes = segmenter([sentence.text for sentence in sentences])
    spans = pairwise(accumulate(sizes, initial=0))
    parts = [sentences[first].extend_to(sentences[end - 1]) for first, end in spans]
    texts = [part.text for part in parts]
    described = zip(
        sizes,
        parts,
        extract_segment_keywords(texts, lang, KEYWORDS),
        _classify_segments(texts, model, lang),
        strict=True,
    )
    return Segmentation(
        document.id,
        [
            TextSegment(size, part.text, keywords, topic, part.start_s, part.end_s)
            for size, part, keywords, topic in described
        ],
    )


def _classify_segments(texts: list[str], model: TopicModel | None, lang: str) -> list[str | None]:
    if not model or not model.topics:
        return [None] * len(texts)
    predictions = classify_words(model, [verbalize_text(text, lang) for text in texts])
    best = predictions.probabilities.argmax(axis=1)
    return [
        model.topics[n] if has_topic else None
        for n, has_topic in zip(best, predictions.has_topic, strict=True)
    ]


def _create_baseline_segmenter(
    finder: str | None, selector: str | None, profile: Profile | None, lang: str
) -> Segmenter:
    model = profile.topic_model if profile and profile.topics else None
    finder = finder or ("cache" if model else "periodic")
    selector = selector or ("topics" if model else "history")
    for name, choices in ((finder, FINDERS), (selector, SELECTORS)):
        if name not in choices:
            raise AsradaptError(f"no method named {name!r}. Use one of {', '.join(choices)}.")
        if not model and name in ("cache", "bigrams", "topics"):
            raise AsradaptError(f"the method {name!r} needs topics. Name a profile with -p.")

    find_candidates: Callable[..., list[int]] = baselines.find_periodic_candidates
    if model and finder == "cache":
        find_candidates = partial(baselines.find_cache_candidates, model=model)
    elif model and profile and finder == "bigrams":
        training = (
            model.terms.encode_terms(verbalize_text(document.text, lang))
            for document in profile.documents()
        )
        find_candidates = baselines.DistanceBigrams(training, model).find_candidates

    def segment_in_two_steps(sentences: Sequence[str]) -> list[int]:
        words = [verbalize_text(sentence, lang) for sentence in sentences]
        model_term_ids = [model.terms.encode_terms(tokens) for tokens in words] if model else []
        local_terms, _ = TermVocabulary.learn_terms(words, lang)
        local_term_ids = [local_terms.encode_terms(tokens) for tokens in words]
        selected = find_candidates(model_term_ids or local_term_ids)
        if model and selector == "topics":
            selected = baselines.select_by_topic(model_term_ids, selected, model)
        elif selector == "history":
            selected = baselines.select_by_history(local_term_ids, selected)
        return np.diff([0, *selected, len(sentences)]).tolist()

    return segment_in_two_steps
