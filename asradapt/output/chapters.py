"""Dividing a transcript into titled chapters."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from asradapt.output.sentences import split_long_span, split_transcript_sentences
from asradapt.output.transcript import Chapter, Transcript

if TYPE_CHECKING:
    from asradapt.profile.store import Profile

# The minimum chapter length grows with the recording: 20 s in 3 minutes, 2.5 min in 3 hours.
MIN_WORDS_PER_SQRT_WORD_COUNT = 2.3
MAX_CHAPTER_WORDS = 2500  # about 15 minutes; the segmenter leaves talk on one subject undivided
TITLE_WORD_COUNT = 3


def find_transcript_chapters(
    transcript: Transcript, profile: Profile | None = None
) -> tuple[Chapter, ...]:
    sentences = [
        (sentence.start_s, sentence.end_s, sentence.text)
        for sentence in split_transcript_sentences(transcript)
    ]
    return tuple(find_chapters(sentences, transcript.lang, profile))


def find_chapters(
    sentences: Sequence[tuple[float, float, str]], lang: str, profile: Profile | None = None
) -> list[Chapter]:
    """`sentences` holds (start_s, end_s, text). Each chapter ends where the next one starts."""
    # Imported on use, because most formats need no chapters and SciPy is slow to import.
    from asradapt.analysis.segmentation.crf import compute_boundary_probabilities, segment_sentences
    from asradapt.analysis.segmentation.titles import extract_segment_keywords

    texts = [text for _, _, text in sentences]
    offsets = list(accumulate((len(text.split()) for text in texts), initial=0))
    model = profile.topic_model if profile else None
    min_words = int(MIN_WORDS_PER_SQRT_WORD_COUNT * offsets[-1] ** 0.5)
    sentence_counts = segment_sentences(texts, lang, min_words=min_words, model=model)
    spans = list(pairwise(accumulate(sentence_counts, initial=0)))
    if any(offsets[end] - offsets[start] > MAX_CHAPTER_WORDS for start, end in spans):
        scores = compute_boundary_probabilities(texts, lang, model).tolist()
        spans = [
            part
            for start, end in spans
            for part in split_long_span(start, end, offsets, scores, MAX_CHAPTER_WORDS)
        ]
    chapter_texts = [" ".join(texts[start:end]) for start, end in spans]
    keyword_lists = extract_segment_keywords(chapter_texts, lang, TITLE_WORD_COUNT)
    chapters: list[Chapter] = []
    for (start, end), text, keywords in zip(spans, chapter_texts, keyword_lists, strict=True):
        title = ", ".join(keywords) or str(len(chapters) + 1)
        if title.partition(",")[0].islower():  # excludes "iPhone"
            title = title[0].upper() + title[1:]
        end_s = sentences[end][0] if end < len(sentences) else sentences[-1][1]
        chapters.append(Chapter(sentences[start][0], end_s, title, text))
    return chapters
