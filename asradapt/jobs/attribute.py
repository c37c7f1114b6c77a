"""`attribute`: which known author or speaker each sentence is by."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from sys import intern

import numpy as np

from asradapt.analysis.authorship.baselines import AuthorTrigrams, Poles, fill_gaps, fuse_labels
from asradapt.analysis.authorship.classifier import StyleModel, tokenize_for_style
from asradapt.analysis.authorship.hmm import Smoothing, compute_author_probabilities
from asradapt.analysis.passages import create_document_passage, split_passage
from asradapt.analysis.segmentation.crf import compute_boundary_probabilities
from asradapt.errors import AsradaptError
from asradapt.jobs.document_batches import map_batches, read_archive
from asradapt.profile.store import Profile, to_profile
from asradapt.system.paths import StrPath
from asradapt.text.documents import Document
from asradapt.topics.calibration import Floats
from asradapt.topics.text_batch import Indices

METHODS = ("sequence", "ngram", "poles", "fusion")
BATCH_CHARS = 300_000


@dataclass(frozen=True)
class AttributedSentence:
    text: str
    author: str
    probability: float | None  # the published methods give none
    start_s: float | None
    end_s: float | None


@dataclass(frozen=True)
class Attribution:
    id: str
    sentences: list[AttributedSentence]

    @property
    def labels(self) -> list[str]:
        return [sentence.author for sentence in self.sentences]


class AuthorModels:
    """Models of a profile's topics as authors, trained from its documents for one method."""

    def __init__(self, profile: Profile, method: str = "sequence") -> None:
        self.lang, self.method = profile.lang, method
        tokens: dict[str, list[list[str]]] = {}
        labeled = (document for document in profile.documents() if document.topic)
        for author, sentences in map_batches(self._tokenize_documents, labeled, BATCH_CHARS):
            tokens.setdefault(author, []).extend(sentences)
        if len(tokens) < 2:
            raise AsradaptError(
                f"{profile.path}: the profile has documents by fewer than two named authors. "
                "Train one with a subdirectory of text for each author."
            )
        self.names = sorted(tokens)
        by_author = [tokens[name] for name in self.names]
        sizes = np.array([len(sentences) for sentences in by_author])
        self.priors = sizes / sizes.sum()
        if method == "sequence":
            self._style = StyleModel(by_author)
        else:
            self._trigrams = AuthorTrigrams(by_author)
        if method in ("poles", "fusion"):
            self._poles = Poles(list(chain.from_iterable(by_author)), self.lang)

    def _tokenize_documents(self, documents: list[Document]) -> list[tuple[str, list[list[str]]]]:
        """Each document's author and sentences. Sharing equal tokens saves most of the memory."""
        tokenized = []
        for document in documents:
            sentences = split_passage(create_document_passage(document), self.lang)
            tokens = [
                list(map(intern, tokenize_for_style(sentence.text))) for sentence in sentences
            ]
            tokenized.append((document.topic or "", tokens))
        return tokenized

    def score_sentences(self, texts: Sequence[Sequence[str]]) -> list[tuple[Floats, Floats]]:
        """Return each text's independent author probabilities and boundary probabilities."""
        sentence_probs = self._style.compute_probabilities(
            [tokenize_for_style(sentence) for text in texts for sentence in text]
        )
        tables = np.split(sentence_probs, np.cumsum([len(text) for text in texts]))[:-1]
        boundaries = (compute_boundary_probabilities(text, self.lang) for text in texts)
        return list(zip(tables, boundaries, strict=True))

    def predict_authors(self, texts: Sequence[Sequence[str]]) -> list[tuple[Indices, list]]:
        """For each text, the author of each sentence, and the probability or None."""
        if self.method != "sequence":
            return [(self._predict_baseline_labels(text), [None] * len(text)) for text in texts]
        tables = (
            compute_author_probabilities(*scores, self.priors, Smoothing())
            for scores in self.score_sentences(texts)
        )
        return [(table.argmax(axis=1), table.max(axis=1).tolist()) for table in tables]

    def _predict_baseline_labels(self, sentences: Sequence[str]) -> Indices:
        tokens = [tokenize_for_style(sentence) for sentence in sentences]
        log_probs = self._trigrams.compute_log_probs(tokens)
        # The paper is told who the host is. Here it is whoever best explains the whole text.
        host = int(log_probs.sum(axis=0).argmax())
        ngram_labels = fill_gaps(log_probs.argmax(axis=1), host)
        if self.method == "ngram":
            return ngram_labels
        inserted = self._poles.detect_insertions(tokens)
        if self.method == "fusion":
            return fuse_labels(ngram_labels, inserted, host)
        guests = log_probs[inserted].sum(axis=0)
        guests[host] = -np.inf
        return np.where(inserted, guests.argmax(), host)


def attribute(
    sources: StrPath | Iterable[StrPath],
    profile: Profile | StrPath,
    *,
    lines: bool = False,
    method: str = "sequence",
) -> list[Attribution]:
    """The author of each sentence of each document. The profile's topics are the authors."""
    if method not in METHODS:
        raise AsradaptError(f"no method named {method!r}. Use one of {', '.join(METHODS)}.")
    loaded = to_profile(profile)
    documents = list(read_archive(sources))  # a bad path is rejected before training
    task = partial(_attribute_documents, authors=AuthorModels(loaded, method), lines=lines)
    return map_batches(task, documents, BATCH_CHARS)


def _attribute_documents(
    documents: list[Document], authors: AuthorModels, lines: bool
) -> list[Attribution]:
    sentence_lists = [
        split_passage(create_document_passage(document), authors.lang, lines)
        for document in documents
    ]
    predictions = authors.predict_authors(
        [[sentence.text for sentence in sentences] for sentences in sentence_lists]
    )
    results = []
    for document, sentences, (labels, probabilities) in zip(
        documents, sentence_lists, predictions, strict=True
    ):
        attributed = [
            AttributedSentence(
                sentence.text, authors.names[label], probability, sentence.start_s, sentence.end_s
            )
            for sentence, label, probability in zip(sentences, labels, probabilities, strict=True)
        ]
        results.append(Attribution(document.id, attributed))
    return results
