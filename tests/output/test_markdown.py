from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from transcript_builders import build_transcript
from word_builders import build_words

from asradapt.output.chapters import MAX_CHAPTER_WORDS, find_chapters
from asradapt.output.markdown import format_markdown
from asradapt.output.paragraphs import MAX_PARAGRAPH_WORDS, build_sections
from asradapt.output.transcript import Chapter, Transcript, join_words

SENTENCE = "Dr. Okafor read every page of the long report before the committee met again on Monday."
WORD_COUNT = len(SENTENCE.split())


def build_paragraphs(*word_lists, **options):
    chapters = (Chapter(0, 0, "Title", ""),)
    [section] = build_sections(build_transcript(*word_lists, chapters=chapters, **options))
    return list(map(join_words, section.paragraphs))


def test_a_pause_ends_a_paragraph_only_between_sentences():
    words = build_words(f"{SENTENCE} <2.5> Yes. <2.5> It was <9> long. <9> Next.")
    segments = words[: WORD_COUNT + 3], words[WORD_COUNT + 3 :]
    assert build_paragraphs(*segments) == [SENTENCE, "Yes. It was long.", "Next."]


def test_a_topic_change_ends_a_paragraph():
    words = build_words(f"{SENTENCE} {SENTENCE}")
    segments = words[:WORD_COUNT], words[WORD_COUNT:]
    assert build_paragraphs(*segments, topics=["law", "finance"]) == [SENTENCE] * 2
    assert build_paragraphs(*segments, topics=[None, "law"]) == [f"{SENTENCE} {SENTENCE}"]


def test_a_long_paragraph_is_split_at_the_longest_pause():
    words = build_words(f"{SENTENCE} " * 3 + "<0.8> " + f"{SENTENCE} " * 6)
    assert [text.count(SENTENCE) for text in build_paragraphs(words)] == [3, 6]


@given(st.lists(st.sampled_from(["word", "End.", "<3> so", "New York"]), min_size=1, max_size=400))
def test_paragraphs_hold_every_word_and_are_bounded(tokens):
    words = build_words(" ".join(tokens))
    paragraphs = build_paragraphs(*(words[i : i + 10] for i in range(0, len(words), 10)))
    assert " ".join(paragraphs) == join_words(words)
    assert max(len(text.split()) for text in paragraphs) <= MAX_PARAGRAPH_WORDS


def test_a_new_subject_starts_a_chapter():
    examples = Path(__file__).parents[2] / "lms"
    texts = [
        " ".join(min((examples / topic).glob("*.txt")).read_text().split("\n", 1)[1].split()[:300])
        for topic in ("medicine", "finance")
    ]
    first, second = (text[: text.rindex(". ") + 1] for text in texts)
    transcript = build_transcript(build_words(f"{first} {second}"))
    sections = build_sections(transcript)
    assert any(second.startswith(join_words(section.paragraphs[0])) for section in sections[1:])
    assert format_markdown(transcript).count("\n## ") == len(sections)


def test_a_long_talk_on_one_subject_is_still_divided():
    chapters = find_chapters([(index, index + 1, SENTENCE) for index in range(400)], "en")
    word_counts = [len(chapter.text.split()) for chapter in chapters]
    assert sum(word_counts) == 400 * WORD_COUNT > 2 * MAX_CHAPTER_WORDS
    assert max(word_counts) <= MAX_CHAPTER_WORDS


@pytest.mark.parametrize("text", ["<img src=x>", "[a](b) *c* `d` &amp; \\", "1. $a$ $5", "# x #"])
@pytest.mark.parametrize("has_times", [True, False])
def test_markup_is_rendered_literally(text, has_times):
    transcript = build_transcript(build_words(text), chapters=(Chapter(0, 1, text, text),))
    markdown = format_markdown(replace(transcript, duration_s=float(has_times)))
    blocks = [token.children for token in MarkdownIt().parse(markdown) if token.type == "inline"]
    assert ["".join(child.content for child in block) for block in blocks] == [
        "talk",
        text,
        "0:00:00 " * has_times + text,
    ]


def test_silence_gives_only_the_title():
    assert format_markdown(Transcript("a.wav", 1.0, ())) == "# a\n"
