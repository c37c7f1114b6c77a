"""The layout of a readable transcript: a section for each chapter, divided into paragraphs."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from asradapt.output.chapters import find_transcript_chapters
from asradapt.output.sentences import Sentence, split_long_span, split_transcript_sentences
from asradapt.output.transcript import Transcript
from asradapt.text.word import Word

PARAGRAPH_PAUSE_S = 2.0
LONG_PAUSE_S = 6.0  # ends a paragraph of any length
MIN_PARAGRAPH_WORDS = 15
MAX_PARAGRAPH_WORDS = 120

type Paragraph = list[Word]


class Section(NamedTuple):
    title: str
    paragraphs: list[Paragraph]


def build_sections(transcript: Transcript) -> list[Section]:
    """Use the chapters of `transcript`, or find them if it has none."""
    if not transcript.segments:
        return []
    chapters = transcript.chapters or find_transcript_chapters(transcript)
    sentences = list(split_transcript_sentences(transcript))
    # Matched by word offset, not time, because n-best lists may have no times.
    later_offsets = list(accumulate(len(chapter.text.split()) for chapter in chapters[:-1]))
    offsets = accumulate((len(sentence.text.split()) for sentence in sentences), initial=0)
    chapter_indexes = (bisect(later_offsets, offset) for offset in offsets)
    return [
        Section(chapters[index].title, _split_paragraphs([sentence for _, sentence in group]))
        for index, group in groupby(zip(chapter_indexes, sentences, strict=False), itemgetter(0))
    ]


def _split_paragraphs(sentences: Sequence[Sentence]) -> list[Paragraph]:
    groups = [[sentences[0]]]
    word_count = 0
    for previous, sentence in pairwise(sentences):
        word_count += len(previous.words)
        pause_s = sentence.start_s - previous.end_s
        is_topic_change = previous.topic and sentence.topic not in (None, previous.topic)
        is_boundary = pause_s >= PARAGRAPH_PAUSE_S or is_topic_change
        if pause_s >= LONG_PAUSE_S or (is_boundary and word_count >= MIN_PARAGRAPH_WORDS):
            groups.append([])
            word_count = 0
        groups[-1].append(sentence)
    return [paragraph for group in groups for paragraph in _limit_length(group)]


def _limit_length(sentences: Sequence[Sentence]) -> Iterator[Paragraph]:
    """Split `sentences` at their longest pauses until each part is within MAX_PARAGRAPH_WORDS."""
    offsets = list(accumulate((len(sentence.words) for sentence in sentences), initial=0))
    pauses_s = [0.0, *(round(right.start_s - left.end_s, 1) for left, right in pairwise(sentences))]
    for start, end in split_long_span(0, len(sentences), offsets, pauses_s, MAX_PARAGRAPH_WORDS):
        yield [word for sentence in sentences[start:end] for word in sentence.words]
