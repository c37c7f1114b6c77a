import os
import subprocess
import sys

import pytest
from document_samples import write_file
from hypothesis import given
from hypothesis import strategies as st

from asradapt.errors import AsradaptError
from asradapt.text.readers import files
from asradapt.text.readers.files import iterate_lines, read_text

TURKISH = (
    "Çocuklar sabah erkenden okula gitti ve öğretmen onlara yeni bir şarkı öğretti. "
    "Öğleden sonra bahçede oyun oynadılar. Akşam olduğunda herkes çok yorulmuştu, "
    "ancak ertesi gün yapılacak gezi için hazırlık yapmaları gerekiyordu."
)
FRENCH = "Le médecin a examiné la patiente à l’hôpital, et il a prescrit un repos très strict.\n"
MORE_FRENCH = (
    "Elle reviendra la semaine prochaine pour un contrôle, et nous ferons une prise de sang."
)
ENGLISH = (
    "Zoë’s café has asked for a new lease, and the landlord wasn’t willing to sign it before "
    "the end of the year. We will meet them again in March to settle the remaining terms."
)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("It has a budget of €15.4 billion and provides the bulk of the funding.", "utf-8"),
        ("plain words come first\n" * 20_000 + "déjà vu", "utf-8"),
        ("131, ¶6.h.", "utf-8"),
        ("<meta charset=windows-1252>café", "utf-8"),
        ("BM and ID3 are signatures, +AGE- is UTF-7", "utf-8"),
        ("one\fpage", "utf-8"),
        (ENGLISH, "cp1252"),
        (FRENCH + MORE_FRENCH, "cp1252"),
        (
            TURKISH,
            "cp1254",
        ),
        ("ذهب الولد إلى المدرسة في الصباح", "cp1256"),
    ],
    ids=lambda value: ascii(value[:12]),
)
def test_text_is_decoded_exactly(tmp_path, text, encoding):
    assert read_text(write_file(tmp_path / "a.txt", text.encode(encoding))) == text


@pytest.mark.parametrize(
    "content",
    [
        (FRENCH * 9).encode() + FRENCH.encode("cp1252"),
        FRENCH.encode() + (FRENCH * 9).encode("cp1252"),
        "今日は天気がいいですね。明日も晴れるでしょう。".encode("shift_jis"),
        "Пациент был госпитализирован вчера вечером".encode("koi8-r"),
        "Dvořák\nČapek\nNěmcová".encode("cp1250"),
        "Müller\nGarcía\nBjörk\n".encode("cp1252"),
        FRENCH.encode("utf-16")[:-1],
    ],
    ids=[
        "mostly UTF-8",
        "mostly cp1252",
        "Shift JIS",
        "KOI8-R",
        "short cp1250",
        "short cp1252",
        "truncated UTF-16",
    ],
)
def test_undecodable_text_is_rejected_with_the_remedy(tmp_path, content):
    with pytest.raises(AsradaptError, match="save it as UTF-8"):
        read_text(write_file(tmp_path / "a.txt", content))


def test_decoding_is_independent_of_the_locale(tmp_path):
    code = "import sys, asradapt.text.readers.files as f; print(ascii(f.read_text(sys.argv[1])))"
    env = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-c", code, write_file(tmp_path / "a.txt", FRENCH)]
    assert subprocess.check_output(command, env=env, text=True).strip() == ascii(FRENCH)


@given(st.text("a\n"))
def test_iterate_lines_matches_split(text):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(files, "_BLOCK_BYTES", 3)
        assert list(iterate_lines(text)) == text.split("\n")
