import json

import kenlm
import pytest

import asradapt
from asradapt import AsradaptError

NOTE = "The patient has atrial fibrillation. The patient denies chest pain. The zyzzyva was seen."
BRIEF = "The court granted summary judgment. The plaintiff filed a notice of appeal."


@pytest.fixture
def texts(tmp_path):
    records = [{"id": "a", "topic": "medicine", "text": NOTE}, {"topic": "law", "text": BRIEF}]
    (tmp_path / "test.jsonl").write_text("\n".join(map(json.dumps, records)))
    return tmp_path / "test.jsonl"


def test_adapting_lowers_perplexity(cli, example_profile, texts):
    result = json.loads(cli("perplexity", texts, "-p", example_profile, "--json").stdout)
    assert result["adapted"] < result["general"] > result["topic"]
    assert result["tokens"] + result["oov"] == len(f"{NOTE} {BRIEF}".split()) + 5
    assert result["oov"] >= 1 and result["documents"][0]["id"] == "a"
    assert sum(topic["tokens"] for topic in result["topics"].values()) == result["tokens"]


def test_state_is_reset_for_each_document(example_profile, texts, tmp_path):
    (tmp_path / "brief.txt").write_text(BRIEF)
    alone = asradapt.perplexity(tmp_path / "brief.txt", example_profile)
    assert asradapt.perplexity(texts, example_profile).topics["law"].adapted == alone.adapted


def test_the_sweep_ends_at_the_general_model(example_profile, texts):
    result = asradapt.perplexity(texts, example_profile, sweep=True)
    for topic, row in result.sweep.items():
        assert min(row) < row[-1] == pytest.approx(result.topics[topic].general)
    assert list(result.sweep) == ["law", "medicine"]


def test_arpa_file_perplexity_matches_kenlm(example_profile, tmp_path):
    arpa, line = example_profile / "general.arpa", "the court denied the patient"
    (tmp_path / "a.txt").write_text(line)
    result = asradapt.perplexity(tmp_path / "a.txt", arpa, tokenized=True)
    assert result.general == pytest.approx(kenlm.Model(str(arpa)).perplexity(line), rel=1e-4)


def test_text_with_no_words_is_rejected(example_profile, tmp_path):
    (tmp_path / "a.txt").write_text("* * *")
    with pytest.raises(AsradaptError, match="a.txt"):
        asradapt.perplexity(tmp_path / "a.txt", example_profile)
