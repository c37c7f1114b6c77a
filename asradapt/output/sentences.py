"""A transcript's words, regrouped from segments into sentences."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from operator import itemgetter

from asradapt.output.transcript import Transcript, join_words
from asradapt.text.sentences import find_sentence_spans
from asradapt.text.word import Word

MAX_SENTENCE_WORDS = 80


@dataclass(frozen=True)
class Sentence:
    words: tuple[Word, ...]
    topic: str | None  # of the segment in which it ends

    @property
    def start_s(self) -> float:
        return self.words[0].start_s

    @property
    def end_s(self) -> float:
        return self.words[-1].end_s

    @property
    def text(self) -> str:
        return join_words(self.words)


def split_transcript_sentences(transcript: Transcript) -> Iterator[Sentence]:
    """Text that has no final punctuation, or exceeds MAX_SENTENCE_WORDS, is split by segment."""
    segments = transcript.segments
    words = [word for segment in segments for word in segment.words]
    segment_indexes = [index for index, segment in enumerate(segments) for _ in segment.words]
    sentence_offsets = [
        start for start, _ in find_sentence_spans(join_words(words), transcript.lang)
    ]
    word_offsets = accumulate((len(word.text) + 1 for word in words), initial=0)
    sentence_indexes = (bisect(sentence_offsets, offset) for offset in word_offsets)
    rows = zip(sentence_indexes, segment_indexes, words, strict=False)
    for _, group in groupby(rows, itemgetter(0)):
        parts = [
            Sentence(tuple(word for *_, word in part), segments[segment_index].topic)
            for segment_index, part in groupby(group, itemgetter(1))
        ]
        sentence = Sentence(tuple(word for part in parts for word in part.words), parts[-1].topic)
        if len(sentence.words) > MAX_SENTENCE_WORDS or sentence.words[-1].text[-1:].isalnum():
            yield from parts
        else:
            yield sentence


def split_long_span(
    start: int, end: int, word_offsets: Sequence[int], scores: Sequence[float], max_words: int
) -> Iterator[tuple[int, int]]:
    """Split sentences `start:end` recursively, at the best boundary in the middle half.

    `word_offsets[index]` counts the words before a sentence, and `scores[index]` rates the
    boundary before it. Only a single sentence can exceed `max_words` in the result.
    """
    word_count = word_offsets[end] - word_offsets[start]
    if word_count <= max_words or end - start == 1:
        yield start, end
        return

    def score_split(index: int) -> tuple[float, float, float]:
        imbalance = abs((word_offsets[index] - word_offsets[start]) / word_count - 0.5)
        return -max(imbalance, 0.25), scores[index], -imbalance

    split_index = max(range(start + 1, end), key=score_split)
    yield from split_long_span(start, split_index, word_offsets, scores, max_words)
    yield from split_long_span(split_index, end, word_offsets, scores, max_words)
