"""The hotwords of a segment: the profile's word list, and the rare words of a request's context."""

from collections.abc import Sequence

from asradapt.adapt.prefix_mixture import UnigramCache
from asradapt.decoding.edit_proposals import SpokenWords
from asradapt.graph.hotword_boosting import compute_hotword_probs
from asradapt.text.word_list import Hotword


class HotwordSet:
    def __init__(self, hotwords: Sequence[Hotword]) -> None:
        self.word_probs: dict[str, float] = {}  # added to the mixture's probability of each word
        for phrase, prob in compute_hotword_probs(hotwords, None).items():
            self.word_probs |= {w: max(prob, self.word_probs.get(w, 0)) for w in phrase}
        self.component = sum(self.word_probs.values()), UnigramCache(self.word_probs)
        # Each phrase, and the ordinary words that sound like it, if the list gives any.
        self.hints = {hotword.spoken: hotword.sounds_like for hotword in hotwords}
        self._lengths = set(map(len, self.hints))

    def count_phrases(self, words: SpokenWords) -> int:
        """Count complete hotwords: a part of one is an ordinary word."""
        return sum(
            words[start : start + length] in self.hints
            for length in self._lengths
            for start in range(len(words) - length + 1)
        )
