import gzip
import json
import os
import unicodedata

import kenlm
import pytest

import asradapt
from asradapt.errors import AsradaptError
from asradapt.ngram import corpus_reader as sources
from asradapt.ngram import disk_corpus as spool
from asradapt.ngram.arpa import read_arpa
from asradapt.ngram.model import SPECIAL_WORDS
from asradapt.text.readers import streaming as blocks

TEXT = "The café is open .\nThe café is shut .\nIt is late\n"


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_text(TEXT, "utf-8")
    return tmp_path


@pytest.fixture
def write_sentences(directory):
    def write_lines(name, sentences):
        (directory / name).write_text(
            "".join(" ".join(words) + "\n" for words in sentences), "utf-8"
        )
        return name

    return write_lines


@pytest.fixture
def two_models(write_sentences, generate_sentences):
    for prefix, order in (("a", 3), ("b", 2)):
        text = write_sentences(f"{prefix}.txt", generate_sentences(400, prefix=prefix))
        asradapt.estimate(text, f"{prefix}.arpa", order=order, tokenized=True)
    write_sentences(
        "dev.txt",
        generate_sentences(240, seed=1, prefix="a") + generate_sentences(80, seed=2, prefix="b"),
    )
    return ["a.arpa", "b.arpa"]


def read_vocabulary(path):
    return set(read_arpa(path, keep_case=True).words) - set(SPECIAL_WORDS)


def test_text_is_put_in_spoken_form_unless_it_is_tokenized(directory):
    (directory / "text.txt").write_text("Take 10 pills. Then rest.", "utf-8")
    assert asradapt.estimate("text.txt", "model.arpa").sentences == 2
    assert read_vocabulary("model.arpa") == {"take", "ten", "pills", "then", "rest"}
    assert asradapt.estimate("text.txt", "model.arpa", tokenized=True).sentences == 1
    assert read_vocabulary("model.arpa") == {"Take", "10", "pills.", "Then", "rest."}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("crlf.txt", TEXT.replace("\n", "\r\n").encode("utf-8-sig")),
        ("utf16.txt", TEXT.encode("utf-16")),
        ("decomposed.txt", TEXT.replace("é", unicodedata.normalize("NFD", "é"), 1).encode()),
        ("spaces.txt", TEXT.replace(" ", " \t ").replace("\n", " \n\n ").rstrip().encode()),
        ("marked.txt", "".join(f"<s> {line} </s>\n" for line in TEXT.splitlines()).encode()),
        ("packed.txt.gz", gzip.compress(TEXT.encode())),
        ("corpus.en", TEXT.encode()),
        ("records.jsonl", "\n".join(json.dumps({"text": x}) for x in TEXT.splitlines()).encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_tokenized_text_gives_the_same_model_however_it_was_saved(directory, name, content):
    (directory / name).write_bytes(content)
    asradapt.estimate("text.txt", "clean.arpa", tokenized=True)
    asradapt.estimate(name, "other.arpa", tokenized=True)
    assert (directory / "other.arpa").read_bytes() == (directory / "clean.arpa").read_bytes()


def test_streamed_prose_gives_the_same_model(directory, monkeypatch):
    asradapt.estimate("text.txt", "unstreamed.arpa")
    monkeypatch.setattr(sources, "LARGE_FILE_BYTES", 10)
    asradapt.estimate("text.txt", "streamed.arpa")
    assert (directory / "streamed.arpa").read_bytes() == (
        directory / "unstreamed.arpa"
    ).read_bytes()


@pytest.mark.parametrize("tokenized", [True, False])
@pytest.mark.parametrize(
    "settings",
    [
        {"order": 1},
        {"order": 6, "smoothing": "witten-bell"},
        {"order": 4, "min_counts": [1, 2]},
        {"min_word_count": 3, "smoothing": "good-turing"},
    ],
)
def test_counting_in_parts_gives_the_same_model(
    directory, write_sentences, generate_sentences, monkeypatch, settings, tokenized
):
    parts = [[["short"]] * 70, *(generate_sentences(60, seed=seed) for seed in range(4))]
    texts = [write_sentences(f"{number}.txt", part) for number, part in enumerate(parts)]
    complete = asradapt.estimate(texts, "model.arpa", tokenized=tokenized, **settings)
    expected = sorted(complete.path.read_bytes().splitlines())
    monkeypatch.setattr(spool, "PART_TOKENS", 100)
    for limit in ("BLOCK_BYTES", "TOKENIZED_PART_BYTES", "SPOKEN_PART_BYTES"):
        monkeypatch.setattr(sources, limit, 100)
    assert asradapt.estimate(texts, "model.arpa", tokenized=tokenized, **settings) == complete
    assert sorted(complete.path.read_bytes().splitlines()) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "utf-32"])
def test_the_sample_that_tells_the_encoding_may_stop_anywhere(directory, monkeypatch, encoding):
    text = "plain words come first\n" * 40 + TEXT * 20
    bom = "\ufeff" * encoding.endswith("be")
    (directory / "long.txt").write_bytes((bom + text).replace("\n", "\r\n").encode(encoding))
    for sample_bytes in range(400, 460):
        monkeypatch.setattr(blocks, "SAMPLE_BYTES", sample_bytes)
        assert b"".join(blocks.read_text_blocks("long.txt", 7)).decode() == text


def test_every_block_of_a_file_is_counted(directory, monkeypatch):
    monkeypatch.setattr(blocks, "SAMPLE_BYTES", 1000)
    (directory / "long.txt").write_bytes(b"plain words come first\n" * 200_000 + "déjà vu".encode())
    result = asradapt.estimate("long.txt", "model.arpa", tokenized=True)
    assert (result.sentences, result.words) == (200_001, 800_002)
    assert read_vocabulary("model.arpa") == {"plain", "words", "come", "first", "déjà", "vu"}


@pytest.mark.parametrize(
    ("limit", "words", "unknown"),
    [
        ({"max_words": 1}, {"is"}, 10),
        ({"min_word_count": 2}, {"The", "café", "is", "."}, 4),
        ({"vocabulary": "words.txt"}, {"café", "tea"}, 11),
    ],
)
def test_vocabulary_limits(write_sentences, sum_probs, limit, words, unknown):
    write_sentences("words.txt", [["café"], ["tea"]])
    result = asradapt.estimate("text.txt", "model.arpa", tokenized=True, **limit)
    assert (read_vocabulary("model.arpa"), result.unknown_words) == (words, unknown)
    assert sum_probs(read_arpa("model.arpa")) == pytest.approx(1, abs=1e-5)


def test_an_arpa_file_is_never_counted_as_words(directory):
    asradapt.estimate("text.txt", "model.txt")
    for name in ("model.txt", "model.lm"):
        (directory / name).write_bytes((directory / "model.txt").read_bytes())
        with pytest.raises(AsradaptError, match=f"{name}.*ARPA"):
            asradapt.estimate(name, "again.arpa", tokenized=True)
    result = asradapt.estimate(directory, "again.arpa", tokenized=True)
    assert (result.words, len(result.left_out)) == (13, 2)


@pytest.mark.parametrize("content", [b"", b" \n\n", b"<s> </s>\n", bytes(range(256))])
def test_a_file_without_words_is_named(directory, content):
    (directory / "bad.txt").write_bytes(content)
    with pytest.raises(AsradaptError, match="bad.txt"):
        asradapt.estimate("bad.txt", "model.arpa", tokenized=True)
    assert not (directory / "model.arpa").exists()


def test_only_an_earlier_model_is_ever_overwritten(directory, two_models):
    before = {path: path.read_bytes() for path in directory.iterdir()}
    for command in (
        lambda: asradapt.estimate("text.txt", "./text.txt"),
        lambda: asradapt.estimate(directory, "text.txt"),
        lambda: asradapt.estimate("text.txt", directory),
        lambda: asradapt.mix(two_models, "b.arpa"),
        lambda: asradapt.mix(two_models, "dev.txt", tune="dev.txt"),
    ):
        with pytest.raises(AsradaptError, match="name|Name"):
            command()
    assert {path: path.read_bytes() for path in directory.iterdir()} == before


def test_tuned_weights_beat_equal_ones_and_kenlm_confirms_the_perplexity(
    directory, two_models, sum_probs
):
    tuned = asradapt.mix(two_models, "tuned.arpa", tune="dev.txt")
    assert asradapt.mix(two_models, "equal.arpa").weights == (0.5, 0.5)
    assert tuned.weights == pytest.approx((0.75, 0.25), abs=0.05)
    assert sum_probs(read_arpa("tuned.arpa")) == pytest.approx(1, abs=1e-5)

    def perplexity(path):
        model, lines = kenlm.Model(path), (directory / "dev.txt").read_text().splitlines()
        scores = [score for line in lines for score, _, oov in model.full_scores(line) if not oov]
        assert len(scores) == tuned.tuning.tokens
        return 10 ** (-sum(scores) / len(scores))

    assert tuned.tuning.perplexity == pytest.approx(perplexity("tuned.arpa"), rel=1e-5)
    assert tuned.tuning.perplexity < min(perplexity("equal.arpa"), *tuned.tuning.model_perplexities)


def test_tuning_text_is_read_the_way_the_models_spell(write_sentences):
    write_sentences("prose.txt", [["The café is open. It is late!"]])
    asradapt.estimate("text.txt", "spoken.arpa")
    asradapt.estimate("text.txt", "tokens.arpa", tokenized=True)
    assert asradapt.mix("spoken.arpa", "out.arpa", tune="prose.txt").tuning.oov == 0
    assert asradapt.mix("tokens.arpa", "out.arpa", tune="text.txt").tuning.oov == 0
    with pytest.raises(AsradaptError, match="none of its words"):
        asradapt.mix(
            "tokens.arpa", "out.arpa", tune=write_sentences("foreign.txt", [["rien", "ici"]])
        )


def test_capitals_are_kept_only_if_every_model_has_them(write_sentences):
    for name, words in (("upper", ["GO", "LEFT"]), ("lower", ["go", "right"])):
        asradapt.estimate(write_sentences(f"{name}.txt", [words]), f"{name}.arpa", tokenized=True)
    assert asradapt.mix(["upper.arpa"] * 2, "out.arpa", tune="lower.txt").tuning.oov == 1
    assert read_vocabulary("out.arpa") == {"GO", "LEFT"}
    asradapt.mix(["upper.arpa", "lower.arpa"], "out.arpa")
    assert read_vocabulary("out.arpa") == {"go", "left", "right"}


def test_the_command_line(cli, two_models):
    result = cli(
        "estimate", "a.txt", "-o", "c.arpa", "--tokenized", "--min-counts", "1,2", "--json"
    )
    assert tuple(json.loads(result.stdout)["ngrams"]) == read_arpa("c.arpa").counts
    result = cli("mix", *two_models, "-o", "out.arpa", "--weights", "3,1", "--max-ngrams", 1000)
    assert "0.7500  a.arpa" in result.stdout
    assert sum(read_arpa("out.arpa").counts) <= 1000
    assert "the mixture" in cli("mix", *two_models, "-o", "out.arpa", "--tune", "dev.txt").stdout
    result = cli("mix", *two_models, "-o", "out.arpa", "--weights", "1")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)


@pytest.mark.skipif(os.name == "nt", reason="there is no /dev/stdin")
def test_estimate_reads_stdin_and_writes_stdout(cli, directory):
    result = cli("estimate", "--tokenized", "/dev/stdin", "-o", "/dev/stdout", input=TEXT)
    asradapt.estimate("text.txt", "model.arpa", tokenized=True)
    assert result.stdout == (directory / "model.arpa").read_text("utf-8")
