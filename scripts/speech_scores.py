"""Word errors and term recall of transcripts."""

from dataclasses import dataclass, field

import numpy as np

from asradapt import Profile
from asradapt.decoding.edit_features import RARE_WORD_ZIPF
from asradapt.evaluation.decoding import decode_samples, normalize_words
from asradapt.evaluation.wer import align_words
from asradapt.text.minimal_pairs import get_zipf_frequency
from asradapt.text.scoring import comparable_words


@dataclass
class SpeechScores:
    """A term is a reference word that the profile has and that is rare in general text."""

    profile: Profile
    word_count: int = 0
    error_counts: list[int] = field(default_factory=list)  # of each transcript
    term_matches: list[bool] = field(default_factory=list)
    confidences: list[tuple[float, bool]] = field(default_factory=list)  # and whether it is right

    def add_transcript(self, reference_text: str, words: list[str]) -> None:
        lang = self.profile.lang
        reference = comparable_words(reference_text, lang)
        alignment = align_words(reference, words)
        self.word_count += len(reference)
        self.error_counts.append(alignment.errors)
        matched = set(alignment.matches)
        self.term_matches += [
            index in matched
            for index, word in enumerate(reference)
            if word in self.profile.word_counts and get_zipf_frequency(word, lang) < RARE_WORD_ZIPF
        ]

    def add_confidences(self, reference_text: str, words) -> None:
        """Words are normalized one at a time, so that each keeps its confidence."""
        lang = self.profile.lang
        pairs = [(part, w.confidence) for w in words for part in comparable_words(w.text, lang)]
        alignment = align_words(comparable_words(reference_text, lang), [part for part, _ in pairs])
        self.confidences += [
            (confidence, match is not None)
            for (_, confidence), match in zip(pairs, alignment.matches, strict=True)
        ]

    @property
    def error_count(self) -> int:
        return sum(self.error_counts)

    def format_wer(self) -> str:
        return f"{self.error_count / self.word_count:.1%}"

    def format_recall(self) -> str:
        return f"{np.mean(self.term_matches):.0%}" if self.term_matches else ""

    def compute_calibration_error(self) -> float:
        """Return the expected calibration error over ten bins of equal width."""
        confidences, labels = np.array(self.confidences).T
        bins = np.minimum(confidences * 10, 9).astype(int)
        return float(abs(np.bincount(bins, confidences - labels)).sum() / len(bins))


def score_recognizer(recognizer, samples, profile) -> SpeechScores:
    scores = SpeechScores(profile)
    for sample, decoded in zip(samples, decode_samples(recognizer, samples, ""), strict=True):
        scores.add_transcript(sample.text, normalize_words(decoded.words, profile.lang))
        scores.add_confidences(sample.text, decoded.words)
    return scores
