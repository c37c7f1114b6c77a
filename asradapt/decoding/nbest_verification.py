"""Edit verification for an engine whose decoding graph contains the profile.

The unbiased hypothesis is estimated without a second decoding pass: it is the best of the n-best
list once the first-pass LM is replaced by the baseline LM. Word tying in the graph keeps the
confusable alternatives in that list.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from asradapt.adapt.hypotheses import Hypothesis, NBest
from asradapt.adapt.ngram_batch import NgramBatch
from asradapt.decoding.edit_verification import Edit, Risk, verify_edits
from asradapt.ngram.model import UNK, NgramModel
from asradapt.text.minimal_pairs import has_contrasting_affix

OOV_LOG10_PROB = -30.0  # the baseline graph cannot output such a word at all
# The acoustic log-likelihood, in nats, that a risky edit must gain to be kept.
MIN_ACOUSTIC_GAIN = 1.0
# For a term that replaces a misrecognition: it is OOV in the baseline, or part of a longer repair.
MIN_REPAIR_GAIN = -5.0


@dataclass(frozen=True)
class NbestVerifier:
    """If the LMs are None, the graph is unadapted and its 1-best is the unbiased hypothesis."""

    first_pass_lm: NgramModel | None
    baseline_lm: NgramModel | None
    lm_scale: float  # of `first_pass_lm` in the hypotheses' scores
    lang: str

    def verify_hypothesis(self, best: Hypothesis, nbest: NBest) -> Hypothesis:
        """Revert the risky edits in `best` that the audio does not support, and mark the others."""
        if len(nbest) == 1:
            return best
        sentences = [hypothesis.texts for hypothesis in nbest]
        scores = np.array([hypothesis.score for hypothesis in nbest])
        acoustic_scores = scores - self.lm_scale * _score_sentences(self.first_pass_lm, sentences)
        baseline_scores = self.lm_scale * _score_sentences(self.baseline_lm, sentences)
        unbiased = nbest[int((acoustic_scores + baseline_scores).argmax())]
        if unbiased.texts == best.texts:
            return best
        # A repeated sentence keeps its first, best score.
        score_by_text = dict(zip(map(tuple, sentences[::-1]), acoustic_scores[::-1], strict=True))

        def has_acoustic_support(edit: Edit) -> bool:
            old, new = unbiased.texts[edit.unbiased_span], best.texts[edit.biased_span]
            min_gain = self._select_min_gain(edit, old, new)
            # Prefer two hypotheses that differ in this edit alone.
            for before, after in (
                (_replace_span(best.texts, edit.biased_span, old), tuple(best.texts)),
                (tuple(unbiased.texts), _replace_span(unbiased.texts, edit.unbiased_span, new)),
            ):
                if before in score_by_text and after in score_by_text:
                    return score_by_text[after] - score_by_text[before] >= min_gain
            if edit.risk == Risk.TERM and _adjoins_other_edit(edit, unbiased.texts, best.texts):
                min_gain = MIN_REPAIR_GAIN  # "trial regulation" to "atrial fibrillation"
            best_score = score_by_text.get(tuple(best.texts), -np.inf)
            return best_score - score_by_text[tuple(unbiased.texts)] >= min_gain

        words = verify_edits(unbiased.words, best.words, self.lang, has_acoustic_support)
        return replace(best, words=words)

    def _select_min_gain(self, edit: Edit, old: list[str], new: list[str]) -> float:
        if edit.risk != Risk.TERM or has_contrasting_affix("".join(old), "".join(new)):
            return MIN_ACOUSTIC_GAIN
        is_oov = self.baseline_lm and any(word not in self.baseline_lm.word_ids for word in new)
        return MIN_REPAIR_GAIN if is_oov else MIN_ACOUSTIC_GAIN


def _adjoins_other_edit(edit: Edit, unbiased: list[str], biased: list[str]) -> bool:
    old, new = edit.unbiased_span, edit.biased_span
    return (
        unbiased[: old.start][-1:] != biased[: new.start][-1:]
        or unbiased[old.stop :][:1] != biased[new.stop :][:1]
    )


def _replace_span(texts: list[str], span: slice, replacement: list[str]) -> tuple[str, ...]:
    return (*texts[: span.start], *replacement, *texts[span.stop :])


def _score_sentences(
    lm: NgramModel | None, sentences: Sequence[Sequence[str]]
) -> NDArray[np.float64]:
    """Return the natural log probability of each sentence, or zeros if `lm` is None."""
    if lm is None:
        return np.zeros(len(sentences))
    ngrams = NgramBatch.from_sentences(sentences, lm.word_ids, lm.order).ngrams
    log10_probs = np.where(ngrams[:, -1] == UNK, OOV_LOG10_PROB, lm.log10_probs(ngrams))
    token_counts = np.array([len(sentence) + 1 for sentence in sentences])
    return np.add.reduceat(log10_probs, token_counts.cumsum() - token_counts) * np.log(10)
