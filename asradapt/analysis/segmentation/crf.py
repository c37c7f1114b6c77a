"""The default topic segmenter: a semi-Markov conditional random field.

Every segmentation is scored by its segments' features and lengths. The segment length distribution
is a latent variable, marginalized for each text.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from asradapt.analysis.segmentation.cohesion import compute_span_sums
from asradapt.analysis.segmentation.features import score_spans
from asradapt.topics.calibration import Floats
from asradapt.topics.model import TopicModel

Embedder = Callable[[Sequence[str]], NDArray]  # sentences to unit vectors

# Long texts are read in overlapping windows, which keeps time in proportion to length.
WINDOW_SENTENCES = 160
MARGIN_SENTENCES = 30

MEDIAN_LENGTHS = (4, 6, 9, 14, 24, 40)  # in sentences, of log-normal distributions
LENGTH_SIGMAS = (0.35, 0.6)
_UNITS_PER_SHORTEST_SEGMENT = 24
_TOO_SHORT_COST = 1000


def segment_sentences(
    sentences: Sequence[str],
    lang: str,
    *,
    min_words: int = 0,
    model: TopicModel | None = None,
    embed: Embedder | None = None,
) -> list[int]:
    """The number of sentences in each segment.

    No segment is shorter than `min_words`, unless the whole text is. The topics of a `model`, and
    the vectors that `embed` gives, add features.
    """
    if not sentences:
        return []
    word_offsets = np.cumsum([0, *(len(sentence.split()) for sentence in sentences)])
    # A window must hold several of the shortest segments allowed.
    unit_words = min_words // _UNITS_PER_SHORTEST_SEGMENT
    unit_offsets = _find_unit_offsets(word_offsets.tolist(), unit_words)
    units = [" ".join(sentences[start:end]) for start, end in pairwise(unit_offsets)]
    probabilities = np.append(
        compute_boundary_probabilities(units, lang, model, embed, min_words), 1
    )
    cuts = _select_boundaries(probabilities, word_offsets[unit_offsets], min_words)
    return np.diff(np.array(unit_offsets)[cuts]).tolist()


def compute_boundary_probabilities(
    sentences: Sequence[str],
    lang: str,
    model: TopicModel | None = None,
    embed: Embedder | None = None,
    min_words: int = 0,
) -> Floats:
    """For each sentence, the probability that it opens a segment."""
    probabilities = np.zeros(len(sentences))
    for window, output_range in iterate_windows(len(sentences)):
        vectors = embed(sentences[window]) if embed else None
        scores = score_spans(sentences[window], lang, model, vectors)
        words = np.array([len(sentence.split()) for sentence in sentences[window]])
        # A segment at the edge of a window may go on beyond it.
        words[0] += min_words * (window.start > 0)
        words[-1] += min_words * (window.stop < len(sentences))
        before, after = run_forward_backward(
            scores - _TOO_SHORT_COST * (compute_span_sums(words) < min_words)
        )
        posteriors = np.exp(logsumexp(before + after, axis=0) - logsumexp(before[:, -1]))
        probabilities[window][output_range] = posteriors[output_range]
    return probabilities


def iterate_windows(sentence_count: int) -> Iterator[tuple[slice, slice]]:
    """Yield overlapping windows, each with the slice of it whose results are used."""
    done = 0
    while done < sentence_count:
        start = max(0, min(done - MARGIN_SENTENCES, sentence_count - WINDOW_SENTENCES))
        end = min(start + WINDOW_SENTENCES, sentence_count)
        output_end = end if end == sentence_count else end - MARGIN_SENTENCES
        yield slice(start, end), slice(done - start, output_end - start)
        done = output_end


def run_forward_backward(scores: Floats) -> tuple[Floats, Floats]:
    """[length distribution, boundary]: log weights of all segmentations before and after it."""
    return _run_forward(scores), _run_forward(scores[::-1, ::-1].T)[:, ::-1]


@cache
def compute_length_priors() -> Floats:
    """[distribution, length - 1]: natural-log probabilities."""
    log_lengths = np.log(np.arange(1, WINDOW_SENTENCES + 1))
    priors = np.array(
        [
            -(((log_lengths - np.log(median)) / spread) ** 2) / 2 - log_lengths
            for median in MEDIAN_LENGTHS
            for spread in LENGTH_SIGMAS
        ]
    )
    return priors - logsumexp(priors, axis=1, keepdims=True)


def _run_forward(scores: Floats) -> Floats:
    """[length distribution, n]: the log weight of all segmentations of n sentences."""
    longest_first = compute_length_priors()[:, ::-1]
    totals = np.zeros((len(longest_first), len(scores) + 1))
    for end in range(1, len(scores) + 1):
        path_scores = totals[:, :end] + scores[:end, end - 1] + longest_first[:, -end:]
        best = path_scores.max(axis=1)
        totals[:, end] = best + np.log(np.exp(path_scores - best[:, None]).sum(axis=1))
    return totals


def _find_unit_offsets(word_offsets: list[int], unit_words: int) -> list[int]:
    """The first sentence of each group of at least `unit_words` words, and the end."""
    unit_offsets = [0]
    for index, offset in enumerate(word_offsets[1:-1], 1):
        if offset - word_offsets[unit_offsets[-1]] >= unit_words:
            unit_offsets.append(index)
    return [*unit_offsets, len(word_offsets) - 1]


def _select_boundaries(probabilities: Floats, word_offsets: NDArray, min_words: int) -> NDArray:
    """Select each peak whose probability, summed with its two neighbors', exceeds 0.5."""
    remaining = probabilities.copy()
    remaining[[0, -1]] = 0
    is_cut = np.zeros(len(remaining), bool)
    is_cut[[0, -1]] = True
    near_from = np.searchsorted(word_offsets, word_offsets - min_words, side="right")
    near_to = np.searchsorted(word_offsets, word_offsets + min_words)
    for index in np.argsort(-remaining, kind="stable").tolist():
        if not remaining[index]:
            continue
        around = remaining[index - 1 : index + 2]
        if around.sum() > 0.5 and not is_cut[near_from[index] : near_to[index]].any():
            is_cut[index] = True
            # An adjacent peak is the same boundary, unless both are nearly certain.
            around[around + remaining[index] < 1.3] = 0
            remaining[index] = 0
    return np.flatnonzero(is_cut)
