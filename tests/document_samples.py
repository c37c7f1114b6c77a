"""Building small document files for tests, and reading them back in spoken form."""

import io
import zipfile

from asradapt.text.documents import read_documents
from asradapt.text.spoken import spoken_sentences


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read_texts(path):
    return [document.text for document in read_documents([path])]


def read_spoken_sentences(path):
    return [" ".join(words) for text in read_texts(path) for words in spoken_sentences(text, "en")]


def make_zip(entries):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def make_docx(body, strict=False):
    """Return a Word file with this XML in its body."""
    schemas = "http://schemas.openxmlformats.org"
    word = f"{schemas}/wordprocessingml/2006/main"
    relationship = f"{schemas}/officeDocument/2006/relationships/officeDocument"
    if strict:
        word = "http://purl.oclc.org/ooxml/wordprocessingml/main"
        relationship = "http://purl.oclc.org/ooxml/officeDocument/relationships/officeDocument"
    content_type = (
        "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
    )
    return make_zip(
        {
            "[Content_Types].xml": f'<Types xmlns="{schemas}/package/2006/content-types">'
            f'<Override PartName="/word/document.xml" ContentType="{content_type}"/></Types>',
            "_rels/.rels": f'<Relationships xmlns="{schemas}/package/2006/relationships">'
            f'<Relationship Id="r1" Type="{relationship}" Target="word/document.xml"/>'
            "</Relationships>",
            "word/document.xml": f'<w:document xmlns:w="{word}" '
            'xmlns:v="urn:schemas-microsoft-com:vml" '
            f'xmlns:mc="{schemas}/markup-compatibility/2006" '
            'xmlns:wps="http://schemas.microsoft.com/office/word/2010/wordprocessingShape">'
            f"<w:body>{body}</w:body></w:document>",
        }
    )


def make_epub(*chapters):
    numbers = range(len(chapters))
    items = "".join(
        f'<item id="c{n}" href="{n}.xhtml" media-type="application/xhtml+xml"/>' for n in numbers
    )
    spine = "".join(f'<itemref idref="c{n}"/>' for n in numbers)
    return make_zip(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:'
            'container"><rootfiles><rootfile full-path="book.opf"/></rootfiles></container>',
            "book.opf": '<package xmlns="http://www.idpf.org/2007/opf"><metadata/>'
            f"<manifest>{items}</manifest><spine>{spine}</spine></package>",
        }
        | {
            f"{n}.xhtml": f'<html xmlns="http://www.w3.org/1999/xhtml"><body>{chapters[n]}'
            "</body></html>"
            for n in reversed(numbers)
        }
    )


def make_pdf(*pages):
    """Return a PDF with these lines of text on each page."""
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for index, lines in enumerate(pages):
        operators = " ".join(f"({line}) Tj T*" for line in lines)
        stream = f"BT /F 12 Tf 14 TL 50 700 Td {operators} ET"
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents {5 + 2 * index} 0 R"
            "/Resources<</Font<</F 3 0 R>>>>>>",
            f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
        ]
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF\n".encode("cp1252")
