import gzip
import re
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asradapt.errors import AsradaptError
from asradapt.ngram.arpa import is_arpa, read_arpa, write_arpa
from asradapt.ngram.arpa_parser import parse_arpa
from asradapt.ngram.binary_format import load_binary_model, save_binary_model
from asradapt.ngram.corpus import Corpus
from asradapt.ngram.estimation import estimate_model
from asradapt.ngram.mixing import interpolate
from asradapt.text.readers.streaming import read_text_blocks

CLEAN = """\\data\\
ngram 1=5
ngram 2=3
ngram 3=1

\\1-grams:
-1.5\t<unk>
-99\t<s>\t-0.25
-0.75\t</s>
-0.5\tthe\t-0.125
-0.625\tcafé\t-0.375

\\2-grams:
-0.2\t<s> the\t-0.5
-0.3\tthe café
-0.1\tcafé </s>

\\3-grams:
-0.05\t<s> the café

\\end\\
"""
SCORES = {
    "<s> the café": -0.05,
    "the café </s>": -0.1,
    "<s> the the": -0.5 - 0.125 - 0.5,
    "café unseen": -0.375 - 1.5,
}
PROSE = "Made by a toolkit. The mark \\data\\ opens it, and\n\\1-grams:\nheads the words.\n\n"
VARIANTS = {
    "clean": CLEAN.encode(),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "decomposed": unicodedata.normalize("NFD", CLEAN).encode(),
    "prose": (PROSE + CLEAN + "\nThat was all.\n").encode(),
    "spaces": CLEAN.replace("\t", "   ").replace("\n", " \n ").replace("=", "=   ").encode(),
    "tabs": CLEAN.replace(" ", "\t").encode(),
    "no blank lines": CLEAN.replace("\n\n", "\n").rstrip().encode(),
    "<UNK>": CLEAN.replace("<unk>", "<UNK>").encode(),
    "[unk]": CLEAN.replace("<unk>", "[unk]").encode(),
    "upper case": CLEAN.replace("the", "THE").replace("café", "CAFÉ").encode(),
    "all upper case": re.sub("\t.*", lambda match: match[0].upper(), CLEAN).encode(),
    "exponents": CLEAN.replace("-0.05", "-5E-2").replace("-99", "-inf").encode(),
}


@pytest.fixture
def parse_content(tmp_path):
    def write_and_read(content, **options):
        path = tmp_path / "model.arpa"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_arpa(path, **options)

    return write_and_read


def assert_same(model, expected):
    assert model.words == expected.words
    for table, other in zip(model.tables, expected.tables, strict=True):
        assert all(map(np.array_equal, vars(table).values(), vars(other).values(), strict=True))


@pytest.mark.parametrize("variant", VARIANTS)
def test_files_as_toolkits_and_editors_save_them(
    parse_content, get_prob, load_in_kenlm, tmp_path, variant
):
    model = parse_content(VARIANTS[variant])
    assert is_arpa(tmp_path / "model.arpa")
    assert {text: np.log10(get_prob(model, text)) for text in SCORES} == pytest.approx(SCORES)
    assert load_in_kenlm(model).score("the café") == pytest.approx(-0.2 - 0.05 - 0.1)


@pytest.mark.parametrize("variant", ["clean", "crlf", "cr", "bom", "utf-16", "prose"])
def test_block_boundaries_do_not_change_the_model(parse_content, tmp_path, variant):
    complete, path = parse_content(VARIANTS[variant]), tmp_path / "model.arpa"
    for block_bytes in range(40, 60):
        assert_same(parse_arpa(read_text_blocks(path, block_bytes), path), complete)


def test_capitals_stay_in_a_model_of_mixed_case_or_on_request(parse_content):
    assert "The" in parse_content(CLEAN.replace("the", "The")).words
    assert "THE" in parse_content(VARIANTS["upper case"], keep_case=True).words


def test_unigram_only_model(parse_content, get_prob, load_in_kenlm):
    model = parse_content(
        "\\data\\\nngram 1=3\n\\1-grams:\n-0.5 </s>\n-1 <s> -2\n-0.25 a -1\n\\end\\\n"
    )
    assert model.order == 1
    assert get_prob(model, "a a") == pytest.approx(10**-0.25)
    assert load_in_kenlm(model).score("a a") == pytest.approx(-1)


def test_without_unk_an_unknown_word_is_impossible(parse_content, get_prob):
    model = parse_content(CLEAN.replace("-1.5\t<unk>\n", "").replace("1=5", "1=4"))
    assert get_prob(model, "unseen") < 1e-98
    assert get_prob(model, "<s> the café") == pytest.approx(10**-0.05)


def test_missing_history_or_suffix_is_restored_without_changing_scores(
    parse_content, get_prob, load_in_kenlm
):
    model = parse_content(
        CLEAN.replace("3=1", "3=2").replace("3-grams:", "3-grams:\n-0.4\tcafé the the")
    )
    assert model.counts == (5, 5, 2)
    assert get_prob(model, "café the") == pytest.approx(10 ** (-0.375 - 0.5))
    assert get_prob(model, "café the café") == pytest.approx(10**-0.3)
    assert load_in_kenlm(model).score("café the the", False, False) == pytest.approx(-1.9)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (CLEAN[: CLEAN.index("-0.1\t")], 16, "truncated"),
        (CLEAN[: CLEAN.index("café </s>")], 16, "not a log probability and 2"),
        (CLEAN.replace("\\end\\\n", ""), 21, "truncated"),
        (CLEAN.replace("2=3", "2=4"), 3, "is 4, but 3"),
        (CLEAN.replace("1=5", "1=999999999999"), 2, "but 5"),
        (CLEAN.replace("ngram 3=1\n", ""), 17, "3-grams"),
        (CLEAN.replace("ngram 2=3", "ngram two"), 3, "ngram 2=COUNT"),
        (CLEAN.replace("-0.3\t", "nan\t"), 15, "log probability"),
        (CLEAN.replace("-0.3\t", "0.3\t"), 15, "log probability"),
        (CLEAN.replace("-0.3\t", "-0,3\t"), 15, "log probability"),
        (CLEAN.replace("\tthe café", "\tthe café the"), 15, "a word too many"),
        (CLEAN.replace("\tthe café", "\tthe tea"), 15, "'tea' is not among"),
        ("Just some text.\n", 1, "not an ARPA model"),
        ("", 1, "not an ARPA model"),
    ],
)
def test_parse_errors_name_the_file_and_line(parse_content, text, line, cause):
    with pytest.raises(AsradaptError, match=rf"model\.arpa: line {line}: .*{cause}") as caught:
        parse_content(text)
    assert "\n" not in str(caught.value)


def test_non_arpa_files_are_rejected(tmp_path):
    (tmp_path / "binary").write_bytes(bytes(range(256)) * 9)
    (tmp_path / "cut.gz").write_bytes(gzip.compress(CLEAN.encode())[:60])
    for path in (tmp_path / "binary", tmp_path / "cut.gz", tmp_path / "missing", tmp_path):
        assert not is_arpa(path)
        with pytest.raises(AsradaptError, match=path.name):
            read_arpa(path)


FRAGMENTS = [
    b"",
    b"\n",
    b" ",
    b"-",
    b"9",
    b"e99",
    b"\\end\\",
    b"\\2-grams:\n",
    b"<s>",
    b"\xff",
    b"\0",
]


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(st.integers(0, 220), st.integers(0, 9), st.sampled_from(FRAGMENTS)), max_size=3
    )
)
def test_fuzzed_file_gives_a_valid_model_or_an_error(tmp_path_factory, sum_probs, edits):
    content = CLEAN.encode()
    for start, length, fragment in edits:
        content = content[:start] + fragment + content[start + length :]
    path = tmp_path_factory.getbasetemp() / "fuzzed.arpa"
    path.write_bytes(content)
    try:
        model = read_arpa(path)
    except AsradaptError as error:
        assert "fuzzed.arpa" in str(error)
    else:
        assert sum_probs(interpolate([model], [1])) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("name", ["model.arpa", "model.arpa.gz"])
@pytest.mark.parametrize("order", [1, 2, 4])
def test_arpa_round_trip_is_exact(generate_sentences, tmp_path, name, order):
    odd = ['"', "#", "a,b", "null", "NaN", "-1.5", "\\end\\", "\\2-grams:", "no\xa0break", "語"]
    model = estimate_model(Corpus.from_sentences([*generate_sentences(200), odd]), order)
    write_arpa(model, tmp_path / name)
    assert_same(read_arpa(tmp_path / name), model)


def test_word_with_a_space_is_rejected_without_output(tmp_path):
    with pytest.raises(AsradaptError, match="new york"):
        write_arpa(estimate_model(Corpus.from_sentences([["new york"]])), tmp_path / "model.arpa")
    assert not list(tmp_path.iterdir())


def test_binary_format_round_trips_and_detects_truncation(parse_content, tmp_path):
    model = parse_content(CLEAN)
    for directory in ("valid", "corrupt"):
        save_binary_model(model, tmp_path / directory)
    assert_same(load_binary_model(tmp_path / "valid"), model)
    keys = tmp_path / "corrupt/2-grams/keys.npy"
    keys.write_bytes(keys.read_bytes()[:-4])
    with pytest.raises(AsradaptError, match="corrupt"):
        load_binary_model(tmp_path / "corrupt")
