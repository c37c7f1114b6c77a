"""`info`: what a profile holds."""

import logging
from dataclasses import dataclass

from asradapt.engines.vosk.models import ModelUnavailableError, check_model_language, find_model
from asradapt.errors import AsradaptError
from asradapt.graph.kaldi.prepare import prepare_model
from asradapt.profile.store import Profile, to_profile
from asradapt.system.paths import StrPath
from asradapt.topics.overlap import topic_overlap

log = logging.getLogger(__name__)

KEYWORD_COUNT = 8


@dataclass(frozen=True)
class TopicInfo:
    name: str
    documents: int
    words: int
    keywords: list[str]
    overlap: dict[str, float]  # with each other topic, from 0 to 1


@dataclass(frozen=True)
class Info:
    language: str
    order: int
    sources: list[str]
    general: str | None
    vocabulary: int
    morphology: bool
    topics: list[TopicInfo]
    tuned_weights: dict[str, dict[str, float]]
    added_words: dict[str, str] | None  # each with its pronunciation; None with no Vosk model


def info(profile: Profile | StrPath, *, model: StrPath | None = None) -> Info:
    """The added words depend on the Vosk model, so this compiles the graph if it is not cached."""
    profile = to_profile(profile)
    return Info(
        language=profile.lang,
        order=profile.order,
        sources=profile.manifest.sources,
        general=profile.manifest.general,
        vocabulary=len(profile.word_counts),
        morphology=profile.morphology is not None,
        topics=_describe_topics(profile),
        tuned_weights=profile.manifest.weights,
        added_words=_get_added_words(profile, model),
    )


def _describe_topics(profile: Profile) -> list[TopicInfo]:
    model = profile.topic_model
    overlaps = topic_overlap(model).tolist() if profile.topics else []
    return [
        TopicInfo(
            entry.name,
            entry.documents,
            entry.words,
            model.keywords(entry.name, KEYWORD_COUNT),
            {
                other: overlap
                for other, overlap in zip(profile.topics, row, strict=True)
                if other != entry.name
            },
        )
        for entry, row in zip(profile.manifest.topics, overlaps, strict=True)
    ]


def _get_added_words(profile: Profile, model: StrPath | None) -> dict[str, str] | None:
    model_directory = None
    try:
        model_directory = find_model(model, profile.lang)
        check_model_language(model_directory, profile.lang, profile.path)
    except AsradaptError as error:
        if model_directory is None and not isinstance(
            error, ModelUnavailableError
        ):  # a name was mistyped
            raise
        log.warning("The added words are not shown: %s", error)
        return None
    added = prepare_model(model_directory, profile.get_user_language()).added_words
    by_count = sorted(added, key=lambda word: -(profile.word_counts.get(word) or float("inf")))
    return {profile.forms.get_spelling(word): added[word] for word in by_count}
