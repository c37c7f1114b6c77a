import pytest
from markdown_it import MarkdownIt

from asradapt.output.chapters import find_chapters
from asradapt.output.markdown import format_chapters_markdown
from asradapt.output.subtitles import format_chapters_vtt
from asradapt.output.transcript import Chapter
from asradapt.profile.store import Profile
from asradapt.text.readers.subtitles import read_subtitles


def test_chapters_follow_the_subjects_and_leave_no_gap(timed_notes, example_profile):
    chapters = find_chapters(timed_notes, "en", Profile.load(example_profile))
    starts = [chapter.start_s for chapter in chapters]
    assert {0, 120, 240, 360} <= set(starts)
    assert [chapter.end_s for chapter in chapters] == [*starts[1:], 479]
    assert " ".join(c.text for c in chapters) == " ".join(text for *_, text in timed_notes)
    assert "clause" in chapters[starts.index(120)].title.lower()


def test_silence_has_no_chapters_and_a_word_has_one():
    assert find_chapters([], "en") == []
    assert find_chapters([(1, 2, "the")], "en") == [Chapter(1, 2, "1", "the")]


def test_webvtt_reads_back(tmp_path):
    path = tmp_path / "chapters.vtt"
    chapters = [Chapter(0, 61.5, "R&D <b> -->", ""), Chapter(61.5, 3723.25, "Two\n\nlines", "")]
    path.write_text(format_chapters_vtt(chapters), "utf-8")
    assert read_subtitles(path) == [("R&D <b> -->", 0, 61.5), ("Two lines", 61.5, 3723.25)]


@pytest.mark.parametrize(
    "text", ["<script>x</script>", "[a](b) *c* `d` &amp; \\", "1. one", "- two", "---", "# three #"]
)
def test_markdown_shows_text_as_text(text):
    tokens = MarkdownIt().parse(format_chapters_markdown([Chapter(3723, 3724, text, text)], text))
    assert [token.tag for token in tokens if token.nesting == 1] == ["h1", "h2", "p"]
    shown = [[(c.type, c.content) for c in t.children] for t in tokens if t.type == "inline"]
    assert shown == [[("text", text)], [("text", f"1:02:03 {text}")], [("text", text)]]
