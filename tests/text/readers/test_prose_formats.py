import base64

import pytest
from document_samples import make_docx, make_pdf, read_spoken_sentences, read_texts, write_file


def make_run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


TEXT_BOX = f"<w:txbxContent><w:p>{make_run('Mind the step')}</w:p></w:txbxContent>"
OPENING, CLOSING = make_run("The valve is "), make_run("shut.")


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    ("inserted_xml", "expected_suffix"),
    [
        (make_run("not ", "<w:vanish/>"), ""),
        (f'<w:moveFrom w:id="1" w:author="A">{make_run("shut.")}</w:moveFrom>', ""),
        ('<w:del w:id="1" w:author="A"><w:r><w:delText>open </w:delText></w:r></w:del>', ""),
        (
            '<w:r><w:fldChar w:fldCharType="begin"/></w:r><w:r><w:instrText>XE valve</w:instrText>'
            '</w:r><w:r><w:fldChar w:fldCharType="end"/></w:r>',
            "",
        ),
        (
            '<w:r><mc:AlternateContent><mc:Choice Requires="wps"><w:drawing><wps:wsp><wps:txbx>'
            f"{TEXT_BOX}</wps:txbx></wps:wsp></w:drawing></mc:Choice><mc:Fallback><w:pict><v:shape>"
            f"<v:textbox>{TEXT_BOX}</v:textbox></v:shape></w:pict></mc:Fallback>"
            "</mc:AlternateContent></w:r>",
            "\n\nMind the step",
        ),
    ],
    ids=["hidden", "moved", "deleted", "field code", "text box"],
)
def test_word_file_gives_its_visible_text_once(tmp_path, inserted_xml, expected_suffix, strict):
    body = f'<w:p>{OPENING}{inserted_xml}<w:ins w:id="2" w:author="A">{CLOSING}</w:ins></w:p>'
    path = write_file(tmp_path / "a.docx", make_docx(body, strict))
    assert read_texts(path) == [f"The valve is shut.{expected_suffix}"]


def test_word_content_controls_and_nested_tables_are_read_in_order(tmp_path):
    def make_table(content):
        return f"<w:tbl><w:tr><w:tc>{content}</w:tc></w:tr></w:tbl>"

    one, two, three = (f"<w:p>{make_run(text)}</w:p>" for text in ("One", "Two", "Three"))
    body = f"<w:sdt><w:sdtContent>{one}</w:sdtContent></w:sdt>{make_table(two + make_table(three))}"
    assert read_texts(write_file(tmp_path / "a.docx", make_docx(body))) == ["One\n\nTwo\n\nThree"]


def test_pdf_running_headers_and_hyphenation_are_removed(tmp_path):
    line = "the patient was given a well-known drug after a full exam-"
    pages = [
        ["Annual report", line, f"ination of the {organ}.", f"Page {index}"]
        for index, organ in enumerate(["heart", "lungs", "liver"])
    ]
    pages[0].insert(3, "The examination ended.")
    sentences = read_spoken_sentences(write_file(tmp_path / "a.pdf", make_pdf(*pages)))
    assert sentences[0] == (
        "the patient was given a well known drug after a full examination of the heart"
    )
    assert len(sentences) == 4


def test_plain_text_is_dehyphenated(tmp_path):
    text = "An exam-\nple of a well-\nknown case. This example is known well."
    [joined] = read_texts(write_file(tmp_path / "a.txt", text))
    assert joined.startswith("An example of a well-known case.")


@pytest.mark.parametrize("tag", ["<select>", "<script>", "<textarea>", "<title>", "<nav>", "<!--"])
@pytest.mark.parametrize("template", ["Put a {} in it.", "{} goes first."])
def test_tag_mentioned_in_markdown_hides_nothing(tmp_path, template, tag):
    source = f"{template.format(tag)}\n\nThe lease ended.\n\n<button>OK</button>\n\nRent is due.\n"
    [text] = read_texts(write_file(tmp_path / "a.md", source))
    assert text == f"{template.format(tag)}\n\nThe lease ended.\n\nRent is due."


@pytest.mark.parametrize(
    "content",
    [
        b"Content-Type: text/plain; charset=iso-8859-1\n\nShe\x92s at the caf\xe9.",
        "Subject: Lunch\r\n\r\n> She’s at the café.".encode(),
        b"Content-Type: text/html; charset=utf-8\nContent-Transfer-Encoding: base64\n\n"
        + base64.b64encode("<style>p {}</style><p>She’s at the <b>café</b>.".encode()),
    ],
    ids=["mislabelled", "quoted, no charset", "HTML only"],
)
def test_email_gives_its_decoded_body(tmp_path, content):
    assert read_texts(write_file(tmp_path / "a.eml", content)) == ["She’s at the café."]
