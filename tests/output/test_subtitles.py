import html

import srt
from hypothesis import given
from hypothesis import strategies as st

from asradapt.adapt.hypotheses import Utterance
from asradapt.output.subtitles import MAX_CUE_S, MAX_LINE_CHARACTERS, format_srt, format_vtt
from asradapt.output.transcript import Transcript, build_spoken_segments
from asradapt.text.word import Word


def build_timed_words(texts, start_s=0.0, step_s=0.5):
    return tuple(
        Word(text, start_s + n * step_s, start_s + (n + 1) * step_s) for n, text in enumerate(texts)
    )


def build_transcript(words):
    return Transcript("a.wav", words[-1].end_s, build_spoken_segments([Utterance(words, "")]))


@given(
    st.lists(st.from_regex(r"[a-z]{1,14}[,.]?", fullmatch=True), min_size=1, max_size=60),
    st.sampled_from([0.1, 0.4, 2.0]),
)
def test_cues_hold_every_word_in_order_and_are_short(texts, step_s):
    cues = list(srt.parse(format_srt(build_transcript(build_timed_words(texts, 3599.0, step_s)))))
    assert [word for cue in cues for word in cue.content.split()] == texts
    times_s = [time.total_seconds() for cue in cues for time in (cue.start, cue.end)]
    assert times_s == sorted(times_s)
    assert times_s[0] == 3599
    for cue in cues:
        assert (cue.end - cue.start).total_seconds() <= MAX_CUE_S
        assert len(cue.content.splitlines()) <= 2
        assert max(map(len, cue.content.splitlines())) <= MAX_LINE_CHARACTERS


def test_markup_in_a_word_stays_text():
    transcript = build_transcript(build_timed_words(["List<b>", "R&D", "-->", "{\\an8}"]))
    _, _, times, text = format_vtt(transcript).strip().split("\n")
    assert times == "00:00:00.000 --> 00:00:02.000"
    assert not set(text) & set("<>")
    assert html.unescape(text) == transcript.text
    [cue] = srt.parse(format_srt(transcript))
    assert not any(markup in cue.content for markup in ("<b>", "-->", "{\\"))
    assert cue.content.replace("\u2060", "") == transcript.text
