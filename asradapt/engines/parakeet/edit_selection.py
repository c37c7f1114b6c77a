"""Which proposed edits stand: forced alignment, edit verification and the classifier's choice."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from asradapt.decoding.edit_features import RARE_WORD_ZIPF, SegmentEvidence, add_acoustic_features
from asradapt.decoding.edit_proposals import Edit, flatten_words
from asradapt.decoding.edit_rendering import Rendering, render_edit
from asradapt.decoding.edit_verification import classify_edit
from asradapt.decoding.logistic_model import Features, LogisticModel
from asradapt.engines.parakeet.biasing import Proposals
from asradapt.engines.parakeet.unbiased import UnbiasedHypothesis
from asradapt.text.forms import WrittenForms
from asradapt.text.minimal_pairs import get_zipf_frequency

# The model also scores spelling, so a rare term can score far below its own phonetic misspelling.
MIN_ACOUSTIC_DELTA = -24.0
MIN_UNINTELLIGIBLE = 0.35  # a segment's uncertainty
# The acoustic scores at which the classifier is probed, to find the lowest that an edit can afford.
_ACOUSTIC_DELTAS = (MIN_ACOUSTIC_DELTA, -16.0, -12.0, -9.0, -6.0, -4.0, -2.0, 0.0, 3.0)


class ScoredEdit(NamedTuple):
    edit: Edit
    rendering: Rendering
    acoustic_delta: float
    features: Features


def align_edits(
    unbiased: UnbiasedHypothesis,
    proposals: Proposals,
    forms: WrittenForms,
    classifier: LogisticModel,
    min_log_odds: float,
) -> list[ScoredEdit]:
    """Score by forced alignment those edits that could reach `min_log_odds`."""
    changes: list[tuple[Edit, Rendering, float]] = []
    outputs: dict[Edit, tuple[list[Rendering], Features]] = {}
    for edit, features in zip(proposals.edits, proposals.features, strict=True):
        rejected_count = sum(
            classifier.compute_log_odds(add_acoustic_features(features, delta)) <= min_log_odds
            for delta in _ACOUSTIC_DELTAS
        )
        if rejected_count < len(_ACOUSTIC_DELTAS):
            renderings = render_edit(unbiased.texts, edit, forms)
            outputs[edit] = renderings, features
            if features["adds_hotword"] > 0:  # scored as spoken too: the model never writes "β"
                spoken = proposals.hotwords.hints.get(edit.spoken) or edit.spoken
                plain_forms = WrittenForms.empty(forms.lang)
                hinted = render_edit(unbiased.texts, edit._replace(spoken=spoken), plain_forms)
                renderings = list(dict.fromkeys(renderings + hinted))
            min_delta = _ACOUSTIC_DELTAS[max(rejected_count - 1, 0)]
            changes += [(edit, rendering, min_delta) for rendering in renderings]
    deltas: dict[Edit, dict[Rendering, float]] = {edit: {} for edit in outputs}
    for (edit, rendering, _), delta in zip(
        changes, unbiased.score_renderings(changes), strict=True
    ):
        deltas[edit][rendering] = max(float(delta), MIN_ACOUSTIC_DELTA)
    scored = []
    for edit, (renderings, features) in outputs.items():
        delta = max(deltas[edit].values())
        # The audio positions an insertion. Other edits take the profile's case, which comes first.
        is_insertion = edit.start == edit.end
        rendering = max(renderings, key=deltas[edit].__getitem__) if is_insertion else renderings[0]
        scored.append(ScoredEdit(edit, rendering, delta, add_acoustic_features(features, delta)))
    return scored


def is_permitted(scored: ScoredEdit, evidence: SegmentEvidence, lang: str) -> bool:
    """An edit to a number, a unit, a negation or a valid term is decided by the audio alone."""
    if scored.acoustic_delta > 0:
        return True
    start, end, spoken = scored.edit
    previous = "".join(flatten_words(evidence.words[:start])[-1:])
    following = "".join(flatten_words(evidence.words[end:])[:1])
    old = flatten_words(evidence.words[start:end])
    # On intelligible speech, common words that replace a rare one are the LM's guess.
    is_rare_lost = _has_rare_word(old, lang) and not _has_rare_word(spoken, lang)
    if (
        is_rare_lost
        and evidence.uncertainty < MIN_UNINTELLIGIBLE
        and not scored.features["adds_hotword"] > 0
    ):
        return False
    return classify_edit(old, spoken, lang, previous, following) is None


def _has_rare_word(words: Sequence[str], lang: str) -> bool:
    return any(get_zipf_frequency(word, lang) < RARE_WORD_ZIPF for word in words)


def select_edits(
    edits: Sequence[ScoredEdit], classifier: LogisticModel, min_log_odds: float = 0.0
) -> list[ScoredEdit]:
    """Return, in order, the compatible edits that are expected to remove the most errors."""
    candidates = [
        (math.tanh(margin / 2) * math.exp(scored.features["size"]), scored)
        for scored in edits
        if (margin := classifier.compute_log_odds(scored.features) - min_log_odds) > 0
    ]
    chains: list[tuple[float, list[ScoredEdit]]] = [(0.0, [])]
    for value, scored in sorted(
        candidates, key=lambda pair: (pair[1].edit.end, pair[1].edit.start)
    ):
        compatible = (c for c in chains if not (c[1] and c[1][-1].edit.conflicts_with(scored.edit)))
        total, chain = max(compatible, key=lambda pair: pair[0])
        chains.append((total + value, [*chain, scored]))
    return max(chains, key=lambda pair: pair[0])[1]
