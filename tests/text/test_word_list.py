import contextlib
import csv
import io

import pytest
from document_samples import write_file
from hypothesis import example, given
from hypothesis import strategies as st

from asradapt.errors import AsradaptError
from asradapt.text.word_list import Hotword, read_word_list

EXPECTED = [
    Hotword("Siobhán", ("siobhan",), ("shiv", "awn"), 2.5),
    Hotword("Grafana", ("grafana",)),
]


def parse_word_list(directory, text, name="words.txt"):
    return read_word_list(write_file(directory / name, text), "en")


def test_typed_list(tmp_path):
    text = (
        "# names\nWord | Sounds like | Boost\n\nSiobhán | shiv-awn | 2,5\nCOVID-19\n"
        "C# | | 3  # a language\n- max_connections\nnginx\tengine X\n"
        "my address => Flat #2 | Mill Lane,\\nLeeds\n"
    )
    assert parse_word_list(tmp_path, text) == [
        EXPECTED[0],
        Hotword("COVID-19", ("covid", "nineteen")),
        Hotword("C#", ("c", "sharp"), (), 3),
        Hotword("max_connections", ("max", "connections")),
        Hotword("nginx", ("nginx",), ("engine", "x")),
        Hotword("my address", ("my", "address"), snippet="Flat #2 | Mill Lane,\nLeeds"),
    ]


@given(
    name=st.sampled_from(["words.csv", "words.txt"]),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    boost=st.sampled_from(["2.5", "2,5"]),
    header=st.sampled_from(
        [
            [],
            [["Term", "Pronunciation", "Weight"]],
            [["Drug", "sounds_like", "BOOST"]],
            [["Words", "", ""], ["", "", ""], ["Word", "Sounds like", "Boost"]],
        ]
    ),
)
def test_spreadsheet_export_gives_an_entry_per_row(
    tmp_path_factory, name, delimiter, quoting, boost, header
):
    rows = [*header, ["Siobhán", "shiv awn", boost], ["", "", ""], ["Grafana", "", ""]]
    csv.writer(table := io.StringIO(), delimiter=delimiter, quoting=quoting).writerows(rows)
    assert parse_word_list(tmp_path_factory.getbasetemp(), table.getvalue(), name) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "id,Boost,Word,Origin,Sounds like\n1,2.5,Siobhán,Irish,shiv awn\n2,,Grafana,,\n",
        "Siobhán,shiv awn,2,5\nGrafana\n",
        "Siobhán, shiv awn, 2.5\nGrafana\n",
        "sep=;\nSiobhán;shiv awn;2,5;\nGrafana;;;\n",
    ],
)
def test_column_order_and_padding_do_not_matter(tmp_path, text):
    assert parse_word_list(tmp_path, text, "words.csv") == EXPECTED


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.txt", "Word\nExcel\n", ["Word", "Excel"]),
        ("a.csv", "Word\nExcel\n", ["Excel"]),
        ("a.csv", 'Term\nPike, Vale and Co\n"Bath, Maine"\n', ["Pike, Vale and Co", "Bath, Maine"]),
        ("a.txt", "Pike, Vale and Co\n1,000 Islands\n", ["Pike, Vale and Co", "1,000 Islands"]),
        ("a.txt", '"Big Al" Smith\nTL;DR\nnginx\n', ['"Big Al" Smith', "TL;DR", "nginx"]),
    ],
)
def test_single_column_keeps_its_punctuation(tmp_path, name, text, expected):
    assert [entry.written for entry in parse_word_list(tmp_path, text, name)] == expected


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a | | nan", "not a positive number"),
        ("a | | 0", "out of range"),
        ("a | 5", "sounds-like column"),
        ("a|b|1|c", "too many columns"),
        ("???", "no spoken form"),
        ("word " * 30, "over 20 words"),
        ("Helm, Istio, Envoy, Grafana", "comma"),
        ('"Helm', "never closed"),
        ("sign off =>", "snippet is empty"),
        ("Word;Boost;Owner", "unknown column 'Owner'"),
    ],
)
def test_invalid_entry_error_names_its_line(tmp_path, line, cause):
    with pytest.raises(AsradaptError, match=f"words.txt: line 2: .*{cause}"):
        parse_word_list(tmp_path, f"fine\n{line}\n")


@given(st.text('ab|#\t\n 1.,;"=>-é$'))
@example("")
def test_any_line_is_parsed_or_rejected(tmp_path_factory, text):
    directory = tmp_path_factory.getbasetemp()
    assert parse_word_list(directory, "Grafana\n") == EXPECTED[1:]
    with contextlib.suppress(AsradaptError):
        entries = parse_word_list(directory, f"Grafana\n{text}")
        assert entries[0] == EXPECTED[1]
        assert all(entry.written and entry.spoken and entry.boost > 0 for entry in entries)
