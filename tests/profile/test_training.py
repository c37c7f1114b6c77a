import json
import shutil
import unicodedata

import pytest
from profile_helpers import LAW, MEDICINE, read_files, write_files

import asradapt
from asradapt import AsradaptError, Profile
from asradapt.profile import topic_corpus, training_data


def test_subdirectories_are_topics_and_words_are_in_spoken_form(profile):
    assert profile.topics == ["law", "medicine"]
    assert {"ten", "milligrams", "lisinopril"} <= set(profile.word_counts)
    assert "lisinopril" in profile.topic_arpa("medicine").read_text("utf-8")
    assert "lisinopril" not in profile.topic_arpa("law").read_text("utf-8")


def test_each_source_directory_is_a_topic(documents, tmp_path):
    sources = [documents / "law", documents / "medicine"]
    assert asradapt.train(sources, tmp_path / "profile").profile.topics == ["law", "medicine"]


def test_directory_names_are_normalized_to_nfc(documents, tmp_path):
    directories = sorted(path for path in documents.iterdir() if path.is_dir())
    renamed = [path.rename(path.with_name(f"{path.name}-e\u0301")) for path in directories]
    profile = asradapt.train(renamed, tmp_path / "accents").profile
    assert profile.topics == profile.manifest.sources == [f"{path.name}-é" for path in directories]


def test_a_topic_may_have_any_name(tmp_path):
    names = ["../../up", "general", "a/b\\c:*", "é" * 300]
    lines = (json.dumps({"topic": name, "text": f"{LAW} {name}"}) for name in names)
    source = write_files(tmp_path, {"in/all.jsonl": "\n".join(lines)}) / "in"
    profile = asradapt.train(source, tmp_path / "out" / "profile").profile
    assert profile.topics == sorted(names)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out"]
    assert asradapt.perplexity(source, profile).oov == 0


@pytest.mark.parametrize(
    "content",
    [
        MEDICINE.encode("utf-8-sig"),
        MEDICINE.encode("utf-16"),
        MEDICINE.replace("'", "’").encode(),
        unicodedata.normalize("NFD", MEDICINE).replace("10 mg", "10\u00a0mg").encode(),
    ],
)
def test_file_encoding_does_not_change_the_profile(profile, documents, tmp_path, content):
    write_files(documents, {"medicine/a.txt": content})
    assert asradapt.train(documents, tmp_path / "other").profile.key == profile.key


def test_summary_lists_skipped_files(cli, documents, tmp_path):
    write_files(documents, {"law/copy.txt": LAW, "law/photo.jpg": b"\xff\xd8\xff\0"})
    result = cli("train", documents, "-o", tmp_path / "profile")
    assert result.returncode == 0
    assert "2 documents" in result.stdout
    assert "copy.txt" in result.stderr and "photo.jpg" in result.stderr


def test_a_profile_inside_its_documents_is_not_trained_on(documents):
    first = asradapt.train(documents, documents / "profile").profile
    again = asradapt.train(documents, documents / "profile")
    assert (again.profile.key, again.left_out) == (first.key, [])


def test_non_profile_directory_is_not_replaced(cli, documents):
    before = read_files(documents)
    result = cli("train", documents, "-o", documents / "law")
    assert result.returncode and "is not a profile" in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert read_files(documents) == before


def test_load_rejects_a_file_path(profile):
    with pytest.raises(AsradaptError, match="profile.json: is a file.*directory"):
        Profile.load(profile.path / "profile.json")


def test_user_file_in_a_profile_is_not_deleted(profile, documents):
    write_files(profile.path, {"topics/notes.txt": "mine"})
    with pytest.raises(AsradaptError, match="notes.txt"):
        asradapt.train(documents, profile.path)
    assert (profile.path / "topics/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("text", ["", " \n", "*** --- ***"])
def test_documents_without_words_are_rejected(tmp_path, text):
    with pytest.raises(AsradaptError, match="docs"):
        asradapt.train(write_files(tmp_path / "docs", {"a.txt": text}), tmp_path / "profile")
    assert not (tmp_path / "profile").exists()


def test_an_update_equals_training_on_everything(profile, documents, tmp_path):
    new = {"law/b.txt": "The jury found estoppel."}
    expected = asradapt.train(write_files(documents, new), tmp_path / "expected").profile
    shutil.rmtree(documents)
    moved = shutil.move(profile.path, tmp_path / "moved")
    for _ in range(2):
        updated = asradapt.train(write_files(tmp_path / "new", new), moved, update=True)
        assert (updated.profile.key, updated.documents) == (expected.key, 3)


def test_an_update_keeps_a_document_whose_file_was_reused(profile, tmp_path):
    for text in ("Give apixaban.", "Give apixaban. Stop warfarin.", "Start metformin."):
        source = write_files(tmp_path, {"today.txt": text}) / "today.txt"
        updated = asradapt.train(source, profile.path, update=True, topic="medicine").profile
    assert [updated.word_counts[word] for word in ("apixaban", "warfarin", "metformin")] == [1] * 3


def test_update_keeps_hotwords_weights_and_general_model(documents, tmp_path):
    write_files(
        tmp_path, {"words.txt": "Zubrowka\n", "general.txt": "It rained.", "b.txt": "Sue him."}
    )
    directory = tmp_path / "profile"
    extras = {"words": tmp_path / "words.txt", "general": tmp_path / "general.txt", "order": 2}
    asradapt.train(documents, directory, **extras).profile.store_weights("vosk", {"word": 0.5})
    updated = asradapt.train(tmp_path / "b.txt", directory, update=True, topic="law").profile
    assert [word.written for word in updated.hotwords] == ["Zubrowka"]
    assert (updated.order, updated.manifest.weights) == (2, {"vosk": {"word": 0.5}})
    assert "rained" in updated.general_arpa.read_text("utf-8")


def test_a_failed_update_changes_nothing(profile, documents):
    before = read_files(profile.path)
    with pytest.raises(AsradaptError, match="en, not fr"):
        asradapt.train(documents, profile.path, update=True, lang="fr")
    assert read_files(profile.path) == before


def test_arpa_files_serve_as_topics_and_survive_an_update(profile, documents, tmp_path):
    models = tmp_path / "models"
    models.mkdir()
    for name in profile.topics:
        shutil.copy(profile.topic_arpa(name), models / f"{name}.arpa")
    result = asradapt.train(models, tmp_path / "from-arpa")
    assert (result.profile.topics, result.left_out) == (["law", "medicine"], [])
    assert "ngram" not in result.profile.word_counts
    write_files(tmp_path, {"b.txt": "Whisk the eggs."})
    updated = asradapt.train(tmp_path / "b.txt", result.profile.path, update=True, topic="food")
    assert updated.profile.topics == ["food", "law", "medicine"]
    scores = asradapt.perplexity(documents, updated.profile)
    assert scores.oov == 0 and scores.topic < scores.general


def test_a_word_list_alone_makes_a_profile(tmp_path):
    write_files(tmp_path, {"words.txt": "PostgreSQL | post gres queue ell\n"})
    profile = asradapt.train([], tmp_path / "profile", words=tmp_path / "words.txt").profile
    assert profile.topics == []
    assert Profile.load(profile.path).hotwords[0].sounds_like == ("post", "gres", "queue", "ell")


@pytest.mark.parametrize("order", [1, 2, 6])
def test_every_order_can_be_scored(documents, tmp_path, order):
    profile = asradapt.train(documents, tmp_path / "profile", order=order).profile
    assert 1 < asradapt.perplexity(documents, profile).adapted < len(profile.words)


def test_about_selects_one_topic_from_a_collection(documents, tmp_path):
    profile = asradapt.train(documents, tmp_path / "profile", about="court verdict").profile
    assert profile.topics == ["court verdict"]
    assert "plaintiff" in profile.word_counts and "lisinopril" not in profile.word_counts


def test_topics_are_discovered_for_unlabeled_documents(tmp_path):
    unlabeled = write_files(tmp_path / "unlabeled", {"a.txt": MEDICINE, "b.txt": LAW})
    profile = asradapt.train(unlabeled, tmp_path / "profile").profile
    assert profile.topics and {"lisinopril", "plaintiff"} <= set(profile.word_counts)


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [
        (training_data, "MAX_WORDS", "5 words"),
        (training_data, "MAX_LINES", "5 lines"),
        (topic_corpus, "MAX_VOCABULARY", "5 distinct words"),
    ],
)
def test_size_limits_name_the_file(tmp_path, monkeypatch, module, limit, message):
    monkeypatch.setattr(module, limit, 5)
    source = write_files(tmp_path, {"big.txt": f"{LAW}\n" * 9}) / "big.txt"
    with pytest.raises(AsradaptError, match=f"big.txt.*limit of {message}"):
        asradapt.train(source, tmp_path / "profile")


def test_chunk_size_does_not_change_the_profile(tmp_path, monkeypatch):
    source = write_files(tmp_path, {"a.txt": f"{LAW}\n\n{MEDICINE}\n\n" * 9}) / "a.txt"
    expected = asradapt.train(source, tmp_path / "expected").profile
    monkeypatch.setattr(topic_corpus, "CHUNK_CHARS", 200)
    assert asradapt.train(source, tmp_path / "chunked").profile.key == expected.key


def test_merging_sentences_for_discovery_keeps_every_word(tmp_path, monkeypatch):
    monkeypatch.setattr(topic_corpus, "MAX_DISCOVERY_UNITS", 50)
    source = write_files(tmp_path, {"a.txt": "apple\npear\n" * 1500}) / "a.txt"
    profile = asradapt.train(source, tmp_path / "profile").profile
    assert profile.word_counts == {"apple": 1500, "pear": 1500}
