import pytest
from word_builders import build_engine_words, build_words

from asradapt.adapt.hypotheses import Utterance
from asradapt.output.transcript import build_written_segments
from asradapt.text.forms import WrittenForms


def build_segments(*word_lists, **options):
    utterances = [Utterance(tuple(words), "") for words in word_lists]
    return build_written_segments(utterances, WrittenForms.empty("en"), "en", None, **options)


def test_engine_punctuation_is_kept_and_merged_words_span_their_times():
    [segment] = build_segments(build_engine_words("Well, it cost $25, right?"))
    assert segment.text == "Well, it cost $25, right?"
    assert segment.words[3][:3] == ("$25,", pytest.approx(0.9), pytest.approx(1.8))


def test_disfluencies_are_removed_across_utterances_unless_verbatim():
    words = build_words("we think the the plan had had um no effect")
    utterances = words[:3], words[3:7], words[7:8], words[8:]
    assert [segment.text for segment in build_segments(*utterances)] == [
        "We think",
        "the plan had had",
        "no effect.",
    ]
    assert build_segments(*utterances)[0].end_s == words[1].end_s
    verbatim_segments = build_segments(*utterances, verbatim=True)
    assert [segment.text for segment in verbatim_segments] == [
        "We think the",
        "the plan had had",
        "um",
        "no effect.",
    ]


def test_a_recording_of_fillers_has_no_segments():
    assert build_segments(build_words("um uh")) == ()
