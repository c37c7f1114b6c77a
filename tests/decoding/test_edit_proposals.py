import pytest
from hypothesis import given
from hypothesis import strategies as st

from asradapt.decoding.edit_proposals import (
    Edit,
    SpellingNeighbors,
    flatten_words,
    propose_differences,
)
from asradapt.decoding.edit_rendering import render_edit
from asradapt.text.forms import WrittenForms

WORDS = st.sampled_from(["a", "an", "pixovin", "apixaban", "and", "five"])


def split_words(text):
    return [tuple(word.split("_")) for word in text.split()]


def test_run_of_differences_is_proposed_whole_and_in_parts():
    edits = set(
        propose_differences(
            split_words("continue a pixovin an stop"), ["continue", "apixaban", "and", "stop"]
        )
    )
    assert edits == {
        Edit(1, 4, ("apixaban", "and")),
        Edit(1, 3, ("apixaban",)),
        Edit(3, 4, ("and",)),
    }


def test_edit_covers_all_of_a_written_word():
    edits = set(
        propose_differences(
            split_words("level three_five_zero"), ["level", "three", "nine", "zero"]
        )
    )
    assert edits == {Edit(1, 2, ("three", "nine", "zero"))}


@given(
    st.lists(st.lists(WORDS, min_size=1, max_size=2).map(tuple), max_size=6),
    st.lists(WORDS, max_size=8),
)
def test_some_sequence_of_edits_gives_the_other_hypothesis(words, other):
    edits = set(propose_differences(words, other))
    results = {0: {()}}
    for index in range(len(words) + 1):
        for edit in sorted(edit for edit in edits if edit.start == index):
            results.setdefault(edit.end, set()).update([(*r, *edit.spoken) for r in results[index]])
        if index < len(words):
            results.setdefault(index + 1, set()).update((*r, *words[index]) for r in results[index])
    assert tuple(other) in results[len(words)]
    assert all(flatten_words(words[edit.start : edit.end]) != edit.spoken for edit in edits)


def test_only_unknown_words_get_spelling_neighbors():
    neighbors = SpellingNeighbors(split_words("furosemide started hypertension hypotension"))
    assert set(neighbors.propose_neighbors(split_words("hypotension"))) == set()
    assert set(neighbors.propose_neighbors(split_words("furiosmide"))) == {
        Edit(0, 1, ("furosemide",))
    }


@pytest.mark.parametrize(
    ("text", "edit", "expected"),
    [
        ("Use post gress, then", Edit(1, 3, ("postgres",)), ["Use PostgreS, then"]),
        ("Done. Furiosmide helps", Edit(1, 2, ("furosemide",)), ["Done. Furosemide helps"]),
        ("on Pixovin.", Edit(1, 2, ("apixaban",)), ["on apixaban.", "on Apixaban."]),
        ("Done. The the end", Edit(1, 2, ()), ["Done. The"]),
        ("it ends here. Next", Edit(2, 3, ()), ["ends. Next"]),
        ("Done. Man left", Edit(1, 1, ("the",)), ["Done the. Man", "Done. The man"]),
        ("five.", Edit(1, 1, ("zero",)), ["five zero."]),
    ],
)
def test_rendering_keeps_case_and_punctuation(text, edit, expected):
    renderings = render_edit(text.split(), edit, WrittenForms("en", {"postgres": "PostgreS"}))
    assert [" ".join([r.previous, *r.words, r.following]).strip() for r in renderings] == expected
