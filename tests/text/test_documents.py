import contextlib
import gzip
import io
import json
import os
import random
import unicodedata
from email.message import EmailMessage

import docx
import odfdo
import pptx
import pytest
from document_samples import make_docx, make_epub, make_pdf, read_spoken_sentences, write_file

import asradapt
from asradapt.errors import AsradaptError
from asradapt.jobs.document_batches import MAX_NAMES_PER_REASON, format_skipped_files
from asradapt.text.documents import SkippedFile, read_documents

FIRST, SECOND = "Zoë's café gave 10 mg.", "It wasn't enough."
TEXT = f"{FIRST}\n{SECOND}\n"
EXPECTED_SENTENCES = ["zoe's cafe gave ten milligrams", "it wasn't enough"]
ARPA = "made by a tool\n\\data\\\nngram 1=1\n\n\\1-grams:\n-1.0\thello\n\n\\end\\\n"


def save_to_bytes(document):
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def make_word_sample():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Confidential"
    paragraph = document.add_paragraph("Zoë's ca")
    document.add_comment(paragraph.add_run("fé gave\t10 mg"), text="Check the dose")
    document.add_table(1, 1).cell(0, 0).text = SECOND
    return save_to_bytes(document)


def make_odt_sample():
    document = odfdo.Document("text")
    document.body.clear()
    document.body.append(odfdo.Header(1, FIRST))
    document.insert_style(hidden := odfdo.Style("text", name="Hidden"), automatic=True)
    hidden.set_properties({"text:display": "none"}, area="text")
    paragraph = odfdo.Paragraph(SECOND)
    paragraph.insert_annotation(after="wasn't", body="Check this", creator="Ann")
    paragraph.append(odfdo.Span("Secret", style=hidden.name))
    document.body.append(odfdo.List([paragraph]))
    return save_to_bytes(document)


def make_pptx_sample():
    presentation = pptx.Presentation()
    slide = presentation.slides.add_slide(presentation.slide_layouts[0])
    slide.shapes.title.text = FIRST
    slide.notes_slide.notes_text_frame.text = SECOND
    return save_to_bytes(presentation)


def make_email_sample():
    message = EmailMessage()
    message["Subject"], message["From"] = "Dose", "sender@example.com"
    message.set_content(TEXT, cte="quoted-printable")
    message.add_alternative(f"<p>{TEXT}</p>", subtype="html")
    message.add_attachment("An attached note.", filename="note.txt")
    return bytes(message)


FORMATS = {
    "a.txt": TEXT,
    "no extension": TEXT,
    "a.md": "---\ntitle: x\n---\n# Zoë's *café* gave `10` mg\n```py\nx = y\n```\n"
    "- [It](http://a.b/c) wasn't enough\n\n***\n\n    indented code\n",
    "a.HTML": "<title>x</title><script>var y</script><nav>Home</nav><h1>Zo&euml;'s <b>ca</b>fé\n"
    "gave 10&nbsp;mg</h1><pre>code</pre><p>It wasn't enough<!-- note -->"
    "<p style='display: none'>Secret",
    "a.pdf": make_pdf([FIRST], [SECOND]),
    "a.docx": make_word_sample(),
    "a.odt": make_odt_sample(),
    "a.pptx": make_pptx_sample(),
    "a.epub": make_epub(f"<h1>{FIRST}</h1>", f"<p>{SECOND}</p>"),
    "a.rtf": r"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}}Zo\'eb's caf\u233? gave {\b 10} mg."
    r"{\*\atnauthor Ann}\chatn{\*\annotation Check this}"
    r"\par It wasn't {\v nearly }{\deleted good }\v quite \v0 enough.}",
    "a.eml": make_email_sample(),
    "a.srt": "1\n00:00:01,000 --> 00:00:02,000\n<i>Zoë's café</i>\ngave 10 mg.\n\n"
    f"2\n00:00:03,000 --> 00:00:04,000\n[music] {SECOND}\n",
    "a.vtt": "WEBVTT\n\nNOTE no\n\nintro\n00:01.000 --> 00:02.000 align:start\n"
    f"<v Ann>{FIRST}\n\nNOTE nor this\n\n00:03.000 --> 00:04.000\n{SECOND}\n",
    "a.sbv": f"0:00:01.000,0:00:02.000\n{FIRST}\n\n0:00:03.000,0:00:04.000\n{SECOND}\n",
    "a.jsonl": json.dumps({"text": TEXT}) + "\n",
    "a.json": json.dumps([{"Text": FIRST}, {"Text": SECOND}], indent=2),
    "tags.jsonl": json.dumps({"text": f"<p>Zoë&#39;s café gave 10 mg</p><p>{SECOND}</p>"}),
    "color.jsonl": json.dumps({"text": f"\x1b[32m{TEXT}\x1b[0m\0"}),
    "a.csv": f'id,text\n1,"{TEXT}"\n',
    "excel.csv": f"My export\n\nID; Text \n;\n1;{FIRST}\n2;{SECOND}\n",
    "a.tsv": f'text\tid\n"{FIRST}\t1\n{SECOND}\t2\n',
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_sentences(tmp_path, name):
    path = write_file(tmp_path / name, FORMATS[name])
    compressed = write_file(tmp_path / f"{name}.gz", gzip.compress(path.read_bytes()))
    assert read_spoken_sentences(path) == EXPECTED_SENTENCES
    assert read_spoken_sentences(compressed) == EXPECTED_SENTENCES


@pytest.mark.parametrize("name", FORMATS)
def test_corrupt_files_give_documents_or_a_user_error(tmp_path, name):
    original = write_file(tmp_path / name, FORMATS[name]).read_bytes()
    rng, readable_count = random.Random(0), 0
    offsets = [rng.randrange(len(original)) for _ in range(25)]
    variants = [
        original[:offset] + rng.choice([b"", b" ", b"\n", b'"', b"<", b"\xff"]) + original[end:]
        for offset in offsets
        for end in (offset + 1, offset + 30)
    ]
    for content in [original, *variants]:
        with contextlib.suppress(AsradaptError):
            readable_count += bool(list(read_documents(write_file(tmp_path / name, content))))
    assert readable_count


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("utf-16-le"),
        TEXT.encode("utf-32"),
        unicodedata.normalize("NFD", TEXT),
        TEXT.replace("'", "’").replace(" ", "\xa0"),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r") + "\x1a",
        TEXT.upper(),
    ],
)
def test_encodings_and_line_ends_give_the_same_sentences(tmp_path, content):
    assert read_spoken_sentences(write_file(tmp_path / "a.txt", content)) == EXPECTED_SENTENCES


def test_unnormalized_text_trains_the_same_profile(tmp_path):
    clean = "We met O'Néill at the café with PostgreSQL. It's 10 mg, says Dr. Zoë.\n"
    unnormalized = unicodedata.normalize("NFD", clean).replace("'", "’").replace(" ", "\xa0")
    profiles = []
    for name, content in [("clean", clean), ("unnormalized", unnormalized.encode("utf-16"))]:
        asradapt.train([write_file(tmp_path / f"{name}.txt", content)], tmp_path / name)
        profile = asradapt.Profile.load(tmp_path / name)
        profiles.append((profile.general_arpa.read_bytes(), profile.forms))
    assert profiles[0] == profiles[1]
    assert "O'Néill" in json.dumps(profiles[0][1].to_json(), ensure_ascii=False)


def test_transcripts_keep_their_times(tmp_path):
    segments = [
        {"start": 1, "end": 2.5, "text": "cafe\u0301\nnoir"},
        {"start": 3, "end": 4, "text": "b"},
    ]
    [document] = read_documents(write_file(tmp_path / "a.json", json.dumps({"segments": segments})))
    assert (document.text, document.times) == ("café noir\nb", ((0, 1, 2.5), (10, 3, 4)))
    subtitles = write_file(tmp_path / "a.srt", "1\n01:00:01,5 --> 01:00:02,25\nhi\n")
    assert next(read_documents(subtitles)).times == ((0, 3601.5, 3602.25),)
    export = write_file(tmp_path / "a.txt", "Ann  0:03\nHi\n\nBo  1:10\nBye\n")
    assert next(read_documents(export)).times == ((0, 3, 70), (3, 70, 70))


def test_topics_come_from_subdirectories_and_fields(tmp_path):
    write_file(tmp_path / "law" / "deep" / "a.txt", "one")
    records = '{"id": 7, "text": "two", "topic": "tax"}\n{"text": "3"}'
    write_file(tmp_path / "law" / "b.jsonl", records)
    write_file(tmp_path / "loose.csv", "text,topic\nfour,\nfive,Law\n")
    documents = {document.text: document for document in read_documents([tmp_path])}
    topics = {text: document.topic for text, document in documents.items()}
    assert topics == {"one": "law", "two": "tax", "3": "law", "four": None, "five": "law"}
    assert documents["two"].id == "7"
    assert documents["3"].id.endswith("b.jsonl:2")


def test_unusable_files_in_a_directory_are_skipped_with_a_reason(tmp_path):
    unusable = {
        ".DS_Store": (b"\0\0\0\1Bud1", "hidden"),
        "~$draft.docx": (b"lock", "temporary"),
        "photo.png": (b"\x89PNG\0", "not a document"),
        "z copy.txt": (TEXT.replace("\n", "\r\n"), "duplicate of"),
        "scan.pdf": (make_pdf([]), "scanned"),
        "broken.docx": (b"PK", "corrupt"),
        "old.doc": (b"x", "save it as .docx"),
        "empty.txt": (b"", "no text"),
        "model.txt": (ARPA, "ARPA"),
        "half.jsonl": ('{"text": "lost"}\n{"text": "cut', "line 2"),
    }
    for name, (content, _) in unusable.items():
        write_file(tmp_path / name, content)
    for name in (".git/config", "trained/profile.json", "trained/notes.txt", "-é a.txt"):
        write_file(tmp_path / name, TEXT)
    skipped = []
    assert [document.text for document in read_documents([tmp_path], left_out=skipped)] == [TEXT]
    reasons = {os.path.relpath(entry.path, tmp_path): entry.reason for entry in skipped}
    assert reasons.keys() == {*unusable, ".git", "trained"}
    assert all(expected in reasons[name] for name, (_, expected) in unusable.items())
    assert len(list(read_documents([tmp_path], keep_duplicates=True))) == 2
    report = "\n".join(format_skipped_files(skipped))
    assert all(name in report for name in reasons)


def test_many_files_skipped_for_one_reason_do_not_hide_the_others():
    photos = [SkippedFile(f"{index}.png", "an image") for index in range(MAX_NAMES_PER_REASON + 7)]
    lines = format_skipped_files([*photos, SkippedFile("a.pdf", "scanned")])
    assert lines[-2:] == ["  a.pdf: scanned", "  and 7 more: an image"]


def test_files_with_one_name_have_different_ids(tmp_path):
    paths = [write_file(tmp_path / text / "x.txt", text) for text in ("one", "two")]
    assert len({document.id for document in read_documents(paths)}) == 2


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links and named pipes")
def test_link_loops_and_pipes_are_skipped(tmp_path):
    write_file(tmp_path / "a.txt", TEXT)
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe.txt")
    skipped = []
    assert len(list(read_documents([tmp_path], left_out=skipped))) == 1
    assert [os.path.relpath(entry.path, tmp_path) for entry in skipped] == ["loop", "pipe.txt"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("missing.txt", None, "No such file"),
        ("lm.arpa", ARPA, "ARPA"),
        ("lm.txt.gz", gzip.compress(ARPA.encode()), "ARPA"),
        ("cut.txt.gz", gzip.compress(TEXT.encode())[:-9], "corrupt gzip"),
        ("audio.wav", b"RIFF\0\0\0\0WAVE\xff\xfe\x81", "not text"),
        ("a.jsonl", '{"text": "a"}\n{"words": "b"}\n', 'line 2 has no "text"'),
        ("a.json", "[" * 1_000_000, "nested"),
        ("a.srt", "just prose", "no subtitle times"),
        ("a.pdf", "%PDF-1.4 cut", "corrupt"),
        ("a.docx", make_docx("")[:-30], "corrupt"),
        ("a.epub", make_epub("<p>a</p>")[:-30], "corrupt"),
        ("a.eml", b"Content-Type: text/plain; charset=utf-8\n\ncaf\xe9", "UTF-8"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_unreadable_explicit_file_raises_a_one_line_error(tmp_path, name, content, cause):
    path = write_file(tmp_path / name, content) if content else tmp_path / name
    with pytest.raises(AsradaptError) as raised:
        read_spoken_sentences(path)
    assert cause in raised.value.reason
    assert str(raised.value).startswith(str(path))
    assert "\n" not in str(raised.value)
