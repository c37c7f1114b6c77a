"""format-1.zip is a profile of lms/ as release 0.1.0 stored it. Never regenerate it."""

import shutil
from pathlib import Path

import pytest

import asradapt

TEXT = "the court denied the motion\nthe patient has atrial fibrillation\n"


@pytest.fixture
def profile(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path / "profile")
    return asradapt.Profile.load(tmp_path / "profile")


def test_all_contents_load(profile):
    assert (profile.lang, profile.order) == ("en", 3)
    assert profile.topics == ["finance", "law", "medicine", "software"]
    assert (len(profile.word_counts), profile.word_counts["estoppel"]) == (1451, 3)
    assert (len(list(profile.documents())), len(profile.read_passages()[0])) == (8, 3808)
    assert profile.forms.get_spelling("postgresql") == "PostgreSQL"
    assert [(w.written, w.sounds_like, w.boost) for w in profile.hotwords] == [
        ("nginx", ("engine", "x"), 2)
    ]


def test_model_scores_are_unchanged(profile, tmp_path):
    (tmp_path / "text.txt").write_text(TEXT)
    for morphology, expected in [(False, 44.027), (True, 41.749)]:
        result = asradapt.perplexity(
            tmp_path / "text.txt", profile, tokenized=True, morphology=morphology
        )
        assert result.general == pytest.approx(expected, abs=0.01)
    (tmp_path / "text.txt").write_text(TEXT.splitlines()[1])
    assert asradapt.classify(tmp_path / "text.txt", profile).documents[0].topic == "medicine"


def test_tuned_weights_are_applied(profile, vosk_model):
    weights = asradapt.Recognizer(profile, model=vosk_model).weights
    assert (weights.first_pass, weights.mixture, weights.word) == (0.5, 0.75, 0.25)


def test_update_keeps_stored_contents(profile, tmp_path):
    (tmp_path / "new.txt").write_text("Give edoxaban.")
    result = asradapt.train(tmp_path / "new.txt", profile.path, update=True, topic="medicine")
    assert result.documents == 9 and {"edoxaban", "estoppel"} <= set(result.profile.word_counts)
    assert result.profile.hotwords == profile.hotwords
    assert result.profile.manifest.weights == profile.manifest.weights != {}


def test_corrected_file_replaces_a_document_stored_without_a_path(profile, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    document = next(item for item in profile.documents() if "estoppel" in item.text)
    path = Path(document.id)
    assert not path.is_absolute()
    path.parent.mkdir(parents=True)
    path.write_text(document.text.replace("estoppel", "laches"), "utf-8")
    result = asradapt.train(path.parent, profile.path, update=True)
    assert (result.documents, result.profile.topics) == (8, profile.topics)
    assert "laches" in result.profile.topic_arpa("law").read_text("utf-8")
    assert asradapt.train([], profile.path, remove=path.name).documents == 7
