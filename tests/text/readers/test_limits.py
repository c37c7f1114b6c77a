import gzip
import subprocess
import sys

import pytest
from document_samples import make_docx, make_epub, read_texts, write_file

from asradapt.errors import AsradaptError
from asradapt.text.readers import files

MEMORY_LIMIT_BYTES = 2**30
READ_UNDER_LIMIT = f"""
import resource, sys
from asradapt.text.documents import read_documents
resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY_LIMIT_BYTES}, {MEMORY_LIMIT_BYTES}))
skipped = []
for document in read_documents(sys.argv[1], left_out=skipped):
    print(document.source, len(document.text.split()), "words")
for entry in skipped:
    print(entry.path, entry.reason)
"""


def test_files_that_decompress_past_the_size_limit_are_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 2**20)
    text = "a " * 2**20
    write_file(tmp_path / "a.docx", make_docx(text))
    write_file(tmp_path / "a.txt.gz", gzip.compress(text.encode()))
    write_file(tmp_path / "a.txt", text)
    for path in tmp_path.iterdir():
        with pytest.raises(AsradaptError, match="over 1 MB"):
            read_texts(path)


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_DATA")
def test_small_files_that_expand_are_read_or_rejected_in_bounded_memory(tmp_path):
    fonts = "".join(f"<p><font size={size}>word" for size in range(8000))
    cases = {
        "fonts.html": (fonts, "8000 words"),
        "nested.html": ("<aside><span>" * 20_000 + "word", "1 words"),
        "nested.md": (">" * 20_000 + " two words", "2 words"),
        "tags.html": ("<p>" * 2_000_001, "over 2,000,000 tags"),
        "paragraphs.docx": (make_docx("<w:p/>" * 4_000_001), "over 4,000,000 XML tags"),
        "nested.epub": (make_epub("<div>" * 20_000 + "word"), "limit"),
        "lines.txt": ("a\n" * 20_000_001, "over 20,000,000 lines"),
        "rows.jsonl": ('{"text":"a"}\n' * 2_000_001, "over 2,000,000 records"),
        "values.json": ("[" + "[]," * 10_000_001 + "[]]", "over 20,000,000 JSON values"),
        "cells.csv": ("text" + "," * 20_000_001, "over 20,000,000 cells"),
    }
    for name, (content, _) in cases.items():
        write_file(tmp_path / name, content)
    output = subprocess.check_output([sys.executable, "-c", READ_UNDER_LIMIT, tmp_path], text=True)
    results = dict(line.removeprefix(f"{tmp_path}/").split(" ", 1) for line in output.splitlines())
    for name, (_, expected) in cases.items():
        assert expected in results[name]
