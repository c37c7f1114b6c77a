"""A recording's transcript, and building its segments from utterances."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field

from asradapt.adapt.hypotheses import Utterance
from asradapt.text.disfluency import remove_disfluencies
from asradapt.text.forms import WrittenForms
from asradapt.text.punctuation import SentenceEndScorer, punctuate
from asradapt.text.word import Word


@dataclass(frozen=True)
class Segment:
    """One formatted utterance."""

    start_s: float
    end_s: float
    text: str
    topic: str | None
    words: tuple[Word, ...]


@dataclass(frozen=True)
class Chapter:
    start_s: float
    end_s: float
    title: str
    text: str


@dataclass(frozen=True)
class Transcript:
    source: str
    duration_s: float  # 0 for n-best lists that have no times
    segments: tuple[Segment, ...] = field(repr=False)
    utterances: tuple[Utterance, ...] = field(default=(), repr=False)  # in spoken form
    chapters: tuple[Chapter, ...] = ()
    lang: str = "en"
    mp3: bytes = field(default=b"", repr=False)  # the recording, only for the HTML format

    @property
    def text(self) -> str:
        return " ".join(segment.text for segment in self.segments)


def build_spoken_segments(utterances: Sequence[Utterance]) -> tuple[Segment, ...]:
    return tuple(_build_segment(utterance.words, utterance.topic) for utterance in utterances)


def build_written_segments(
    utterances: Sequence[Utterance],
    forms: WrittenForms,
    lang: str,
    sentence_end: SentenceEndScorer | None,
    *,
    verbatim: bool = False,
) -> tuple[Segment, ...]:
    """Remove disfluencies unless `verbatim`, then format. A sentence may span several segments."""
    segments: list[Segment] = []
    for run in _group_monotonic_runs(utterances):
        words = [word for utterance in run for word in utterance.words]
        kept = words if verbatim else remove_disfluencies(words, lang)
        extended = _extend_over_removed_words(kept, words)
        true_ends_s = {new.end_s: old.end_s for new, old in zip(extended, kept, strict=True)}
        later_starts_s = [utterance.words[0].start_s for utterance in run[1:]]
        groups: list[list[Word]] = [[] for _ in run]
        # Grouped by time, because formatting merges and removes words.
        for word in punctuate(extended, forms, lang, sentence_end):
            end_s = true_ends_s.get(word.end_s, word.end_s)
            groups[bisect(later_starts_s, word.start_s)].append(word._replace(end_s=end_s))
        segments += (
            _build_segment(group, utterance.topic)
            for group, utterance in zip(groups, run, strict=True)
            if group
        )
    return tuple(segments)


def join_words(words: Sequence[Word]) -> str:
    return " ".join(word.text for word in words)


def _extend_over_removed_words(kept: Sequence[Word], words: Sequence[Word]) -> list[Word]:
    """Add each removed word's duration to the word before, so it is not punctuated as a pause."""
    extended: list[Word] = []
    for word in words:
        if len(extended) < len(kept) and word[:3] == kept[len(extended)][:3]:
            extended.append(kept[len(extended)])
        elif extended:
            duration_s = word.end_s - word.start_s
            extended[-1] = extended[-1]._replace(end_s=extended[-1].end_s + duration_s)
    return extended + list(kept[len(extended) :])


def _group_monotonic_runs(utterances: Sequence[Utterance]) -> list[list[Utterance]]:
    """Audio gives one run. N-best lists may have no times, or start each utterance at zero."""
    runs: list[list[Utterance]] = []
    for utterance in utterances:
        if not runs or utterance.words[0].start_s <= runs[-1][-1].words[-1].start_s:
            runs.append([])
        runs[-1].append(utterance)
    return runs


def _build_segment(words: Sequence[Word], topic: str | None) -> Segment:
    return Segment(words[0].start_s, words[-1].end_s, join_words(words), topic, tuple(words))
