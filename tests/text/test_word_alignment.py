from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asradapt.text.word_alignment import diff_words, distribute_time_span

WORD_LISTS = st.lists(st.sampled_from(["a", "b", "c"]), max_size=8)


@given(WORD_LISTS.filter(bool), st.floats(0, 100), st.floats(0, 100))
def test_distributed_words_tile_the_time_span(texts, start_s, end_s):
    words = distribute_time_span(texts, start_s, end_s)
    assert [word.text for word in words] == texts
    assert (words[0].start_s, words[-1].end_s) == (start_s, max(start_s, end_s))
    assert all(left.end_s == right.start_s for left, right in pairwise(words))
    durations_s = [word.end_s - word.start_s for word in words]
    assert durations_s == pytest.approx([durations_s[0]] * len(words), abs=1e-9)


@given(WORD_LISTS, WORD_LISTS)
def test_applying_the_edits_to_the_source_gives_the_target(source, target):
    result = list(source)
    for edit in reversed(diff_words(source, target)):
        result[edit.source_start : edit.source_end] = target[edit.target_start : edit.target_end]
    assert result == target
    assert diff_words(source, source) == []
