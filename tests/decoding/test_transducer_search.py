"""Greedy search, beam search, shallow fusion and forced alignment, on hand-built score matrices."""

from functools import cache

import numpy as np
import pytest
from scipy.special import log_softmax, logsumexp

from asradapt.adapt.prefix_mixture import PrefixMixture, PrefixModels
from asradapt.decoding import forced_alignment
from asradapt.decoding.forced_alignment import AlignmentQuery, score_alignments
from asradapt.decoding.transducer import TokenPrefix, search_greedy
from asradapt.decoding.transducer_beam_search import search_beam
from asradapt.decoding.word_fusion import WordFusion, WordScorer
from asradapt.ngram.arpa import read_arpa

TOKENS = [" take", " war", " wor", "farin", "m", " ", "3", "5", "0", " Take", ".", ""]
BLANK = len(TOKENS) - 1
DOMAIN_ARPA = """\\data\\
ngram 1=8
ngram 2=3

\\1-grams:
-3\t<unk>
-99\t<s>\t0
-1\t</s>
-0.7\ttake\t-0.5
-1\twarfarin
-1\tthree\t-1
-1\tfive\t-1
-1\tzero

\\2-grams:
-0.2\ttake warfarin
-0.05\tthree five
-0.05\tfive zero

\\end\\
"""
BACKGROUND_ARPA = """\\data\\
ngram 1=11

\\1-grams:
-3\t<unk>
-99\t<s>
-1\t</s>
-0.7\ttake
-2\twarm
-2\tworm
-2\tthree
-2\tfive
-2\tzero
-2\thundred
-2\tfifty

\\end\\
"""


class MatrixScorer:
    """Each frame has fixed token probabilities. Blank has the rest, and every duration is 1."""

    blank_id = BLANK

    def __init__(self, *frames):
        self.frame_count, self.root = len(frames), TokenPrefix(BLANK)
        probs = np.array([[frame.get(token, 1e-9) for token in TOKENS] for frame in frames])
        probs[:, BLANK] = np.maximum(1 - probs.sum(axis=1), 1e-9)
        self._log_probs = np.log(probs)

    def score_steps(self, frames, prefixes):
        durations = np.log([[1e-9, 1, 1e-9, 1e-9, 1e-9]] * len(frames))
        return self._log_probs[list(frames)], durations


class RandomScorer:
    """Seeded scores that depend on the frame and on the prefix."""

    blank_id = BLANK

    def __init__(self, seed, frame_count):
        self.frame_count, self.root = frame_count, TokenPrefix(BLANK)
        rng = np.random.default_rng(seed)
        self._draw_scores = cache(
            lambda *_: [log_softmax(rng.normal(0, 2, size)) for size in (len(TOKENS), 5)]
        )

    def score_steps(self, frames, prefixes):
        rows = [self._draw_scores(int(t), p) for t, p in zip(frames, prefixes, strict=True)]
        return tuple(map(np.array, zip(*rows, strict=True)))


@pytest.fixture(scope="module")
def word_scorer(tmp_path_factory):
    path, models = tmp_path_factory.mktemp("arpa") / "model.arpa", []
    for text in (DOMAIN_ARPA, BACKGROUND_ARPA):
        path.write_text(text)
        models.append(read_arpa(path))
    return WordScorer(PrefixMixture(PrefixModels.from_models(models), np.array([0.5, 0.5])), "en")


def join_tokens(emissions):
    return "".join(TOKENS[emission.token_id] for emission in emissions).strip()


def decode_best(scorer, word_scorer, weight):
    return search_beam(scorer, WordFusion(word_scorer, TOKENS, weight), search_greedy(scorer))[0]


def compute_bonus(word_scorer, *tokens):
    fusion = WordFusion(word_scorer, TOKENS, 1.0)
    state = fusion.get_initial_state()
    for token in tokens:
        state, bonus = fusion.advance_state(state, TOKENS.index(token))
    return bonus, fusion.score_end(state)


def test_arpa_model_flips_the_result_and_weight_zero_restores_it(word_scorer):
    scorer = MatrixScorer({" take": 0.99}, {" wor": 0.7, " war": 0.29}, {"farin": 0.99})
    assert join_tokens(search_greedy(scorer)) == "take worfarin"
    assert join_tokens(decode_best(scorer, word_scorer, 0.5).emissions) == "take warfarin"
    restored = decode_best(scorer, word_scorer, 0.0)
    assert (join_tokens(restored.emissions), restored.fusion_bonus) == ("take worfarin", 0)


def test_acoustic_score_excludes_the_bonus(word_scorer):
    scorer = MatrixScorer({" take": 0.99}, {" wor": 0.7, " war": 0.29}, {"farin": 0.99})
    best = decode_best(scorer, word_scorer, 0.5)
    assert best.acoustic_score == pytest.approx(np.log(0.99 * 0.29 * 0.99))
    assert best.fusion_bonus > 1


def test_abandoned_prefix_keeps_no_bonus(word_scorer):
    assert compute_bonus(word_scorer, " take", " war")[0] > 2
    # "warm" and "worm" are equally probable in both models, but only one starts like "warfarin".
    abandoned = compute_bonus(word_scorer, " take", " war", "m")
    assert abandoned == pytest.approx(compute_bonus(word_scorer, " take", " wor", "m"))
    assert abandoned[1] < 0


def test_case_and_punctuation_do_not_change_the_bonus(word_scorer):
    expected = compute_bonus(word_scorer, " take", " war", "farin")[1]
    assert compute_bonus(word_scorer, " Take", " war", "farin", ".")[1] == pytest.approx(expected)


def test_digits_are_scored_in_spoken_form(word_scorer):
    assert word_scorer.score_word((), "350").spoken == ("three", "five", "zero")
    expected = word_scorer.score_spoken(("<s>",), ["three", "five", "zero"]).log_ratio
    assert compute_bonus(word_scorer, " ", "3", "5", "0") == (0, pytest.approx(expected))
    scorer = MatrixScorer({" ": 0.99}, {"3": 0.99}, {"3": 0.6, "5": 0.39}, {"0": 0.99})
    assert join_tokens(search_greedy(scorer)) == "330"
    assert join_tokens(decode_best(scorer, word_scorer, 0.5).emissions) == "350"


@pytest.mark.parametrize("weight", [0.0, 0.5])
def test_beam_search_deletes_no_more_than_greedy_search(word_scorer, weight):
    """Over the uncertain frames, emitting nothing is more probable than any one transcript."""

    class SkippingScorer(MatrixScorer):
        def score_steps(self, frames, prefixes):
            tokens, durations = super().score_steps(frames, prefixes)
            for row, frame, prefix in zip(tokens, frames, prefixes, strict=True):
                if frame and prefix is self.root:  # a model that has skipped speech goes on
                    row[:], row[BLANK] = -20, 0
            return tokens, durations

    scorer = SkippingScorer(*[{" war": 0.4, " wor": 0.3, " take": 0.25}] * 12)
    assert len(search_greedy(scorer)) == 12
    assert len(decode_best(scorer, word_scorer, weight).emissions) == 12


@pytest.mark.parametrize("seed", range(10))
def test_forced_alignment_equals_the_sum_over_all_paths(seed, monkeypatch):
    monkeypatch.setattr(forced_alignment, "PRUNING_THRESHOLD", np.inf)
    scorer, rng = RandomScorer(seed, 9), np.random.default_rng(seed)

    def sum_paths(query):
        prefixes = query.prefix.list_extensions(query.token_ids)

        @cache
        def score_rest(frame, index):
            if frame >= scorer.frame_count:
                is_complete = index == len(query.token_ids) and query.last_frame is None
                return 0.0 if is_complete else -np.inf
            [tokens], [durations] = scorer.score_steps([frame], [prefixes[index]])
            terms = [
                tokens[BLANK] + durations[d] + score_rest(frame + d, index) for d in range(1, 5)
            ]
            if index + 1 == len(query.token_ids) and query.last_frame is not None:
                terms += [tokens[query.token_ids[-1]]] * (abs(frame - query.last_frame) <= 2)
            elif index < len(query.token_ids):
                token = tokens[query.token_ids[index]]
                terms += [token + durations[d] + score_rest(frame + d, index + 1) for d in range(5)]
            return logsumexp(terms)

        return score_rest(query.start_frame, 0)

    queries = [
        AlignmentQuery(scorer.root, rng.integers(BLANK, size=size).tolist(), start, last)
        for size, start, last in ((0, 0, None), (3, 1, None), (1, 0, 4), (4, 2, 5), (2, 3, 8))
    ]
    assert score_alignments(scorer, queries) == pytest.approx(list(map(sum_paths, queries)))


def test_forced_alignment_abandons_paths_below_the_minimum():
    scorer = MatrixScorer({" take": 0.99}, {" wor": 0.99}, {"m": 0.99})
    queries = [AlignmentQuery(scorer.root, ids, 0, None, -10) for ids in ([0, 2, 4], [0, 1, 4])]
    assert score_alignments(scorer, queries) == pytest.approx([3 * np.log(0.99), -np.inf])
