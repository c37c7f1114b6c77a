import gzip
import json
import random
import shutil
from pathlib import Path

import pytest
from profile_helpers import LAW, MEDICINE, read_files, write_files

import asradapt
from asradapt import AsradaptError
from asradapt.system.cache import get_or_build_entry


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ASRADAPT_CACHE", str(tmp_path / "cache"))


def update_profile(sources=(), **options):
    return asradapt.train(sources, "profile", update=True, **options)


def get_topics(profile):
    return sorted(
        (Path(document.source).name, document.topic or "") for document in profile.documents()
    )


def find_traces(word, *directories):
    """Return the files that contain `word`, compressed or not."""
    files = {path: data for item in directories for path, data in read_files(Path(item)).items()}
    return [
        path
        for path, data in files.items()
        if word.encode() in (gzip.decompress(data) if path.suffix == ".gz" else data).lower()
    ]


@pytest.mark.parametrize("source", ["docs", "docs/law", "docs/law/../law/"])
def test_new_files_join_the_topic_of_their_directory(profile, documents, source):
    write_files(documents, {"law/b.txt": "The jury met.", "law/leases/c.txt": "The lease ended."})
    assert get_topics(update_profile(source).profile) == [
        ("a.txt", "law"),
        ("a.txt", "medicine"),
        ("b.txt", "law"),
        ("c.txt", "law"),
    ]


def test_directory_keeps_an_explicit_topic_and_a_new_sibling_becomes_one(profile, tmp_path):
    write_files(tmp_path, {"notes/b.txt": "The jury met.", "docs/food/d.txt": "Whisk the eggs."})
    update_profile("notes", topic="trials")
    write_files(tmp_path, {"notes/c.txt": "The judge ruled."})
    update_profile("notes")
    assert get_topics(update_profile("docs/food").profile)[2:] == [
        ("b.txt", "trials"),
        ("c.txt", "trials"),
        ("d.txt", "food"),
    ]


def test_moved_file_and_edited_record_change_topic(profile, documents):
    for topic in ("law", "food"):
        write_files(documents, {"b.jsonl": json.dumps({"topic": topic, "text": "Whisk the eggs."})})
        update_profile("docs/b.jsonl")
    (documents / "law/a.txt").rename(documents / "medicine/c.txt")
    assert get_topics(update_profile("docs").profile) == [
        ("a.txt", "medicine"),
        ("b.jsonl", "food"),
        ("c.txt", "medicine"),
    ]


@pytest.mark.parametrize("source", ["docs", "docs/medicine/a.txt"])
@pytest.mark.parametrize("text", [MEDICINE.replace("lisinopril", "ramipril"), "She felt well."])
def test_new_version_of_a_file_replaces_the_old(profile, documents, source, text):
    write_files(documents, {"medicine/a.txt": text})
    result = update_profile(source)
    assert result.replaced == [str(documents / "medicine/a.txt")]
    assert result.profile.key == asradapt.train(documents, "expected").profile.key
    assert not find_traces("lisinopril", "profile")


def test_file_is_recognized_after_its_directory_moves(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path / "old", {"docs/a.txt": "Give apixiban."}))
    asradapt.train("docs", "profile")
    monkeypatch.chdir(tmp_path)
    monkeypatch.chdir(shutil.move(tmp_path / "old", tmp_path / "new"))
    Path("docs/a.txt").write_text("Give apixaban.")
    assert set(update_profile("docs").profile.word_counts) == {"give", "apixaban"}


def test_files_with_one_name_stay_separate(profile, tmp_path, monkeypatch):
    for name in ("Ada", "Bob"):
        monkeypatch.chdir(write_files(tmp_path / name, {"notes.txt": f"{name} won. {LAW}"}))
        result = asradapt.train("notes.txt", profile.path, update=True, topic="law")
    assert result.documents == 4 and {"ada", "bob"} <= set(result.profile.word_counts)
    with pytest.raises(AsradaptError, match="matches 2 files"):
        asradapt.train([], profile.path, remove="a.txt")


def test_new_version_of_a_word_list_replaces_the_old(profile, tmp_path):
    for name, text in [("a.txt", "Zubrowka"), ("b.txt", "Okafer\nnginx"), ("b.txt", "Okafor")]:
        result = update_profile(words=write_files(tmp_path, {name: text}) / name)
    assert [hotword.written for hotword in result.profile.hotwords] == ["Zubrowka", "Okafor"]


@pytest.mark.parametrize(
    ("add_content", "description"),
    [
        (lambda: update_profile("extra.txt", topic="law"), "document 'extra.txt'"),
        (lambda: update_profile(words="extra.txt"), "listed word 'Zubrowka'"),
        (lambda: update_profile(general="extra.txt"), "general model 'extra.txt'"),
        (lambda: update_profile(asradapt.estimate("extra.txt", "x.arpa").path), "ARPA topic 'x'"),
        (lambda: asradapt.Profile.load("profile").store_weights("vosk", {"word": 1}), "weights"),
    ],
)
def test_retraining_needs_overwrite_if_content_would_be_lost(profile, add_content, description):
    Path("extra.txt").write_text("Zubrowka")
    add_content()
    before = read_files(profile.path)
    with pytest.raises(AsradaptError, match=f"{description}.*--update.*--overwrite"):
        asradapt.train("docs", "profile")
    assert read_files(profile.path) == before
    assert asradapt.train("docs", "profile", overwrite=True).profile.key == profile.key


def test_retraining_on_edited_sources_needs_no_option(documents, tmp_path):
    for text in ("Zubrowka", "Okafor"):
        write_files(tmp_path, {"words.txt": text, "docs/law/a.txt": text})
        profile = asradapt.train("docs", "profile", words="words.txt").profile
    assert "okafor" in profile.word_counts and not find_traces("zubrowka", "profile")


def test_corrupt_profile_is_replaced_only_with_overwrite(profile):
    (profile.path / "profile.json").write_text("{")
    with pytest.raises(AsradaptError, match="--overwrite"):
        asradapt.train("docs", "profile")
    assert asradapt.train("docs", "profile", overwrite=True).profile.key == profile.key


@pytest.mark.parametrize("name", ["Medicine", "docs/medicine", "medicine/a.txt"])
def test_removal_leaves_no_trace_in_profile_or_cache(profile, documents, name):
    def cache_vocabulary(profile):
        def build(directory):
            (directory / "words").write_text(" ".join(profile.words), "utf-8")

        get_or_build_entry("test", profile.key, build, profile_key=profile.key)

    cache_vocabulary(profile)
    write_files(documents, {"law/b.txt": "The jury met."})
    cache_vocabulary(update_profile("docs/law").profile)
    assert len(find_traces("lisinopril", "cache")) == 2
    shutil.rmtree(documents)
    result = asradapt.train([], "profile", remove=name)
    assert (result.profile.topics, result.documents) == (["law"], 2)
    assert not find_traces("lisinopril", "profile", "cache")


def test_removing_a_hotword_and_an_ambiguous_name(cli, profile):
    Path("words.txt").write_text("Zubrowka\nLaw\n")
    update_profile(words="words.txt")
    with pytest.raises(AsradaptError, match="'topic:law' or 'word:law'"):
        update_profile(remove="law")
    with pytest.raises(AsradaptError, match="no document, topic or listed word matches 'vodka'"):
        update_profile(remove=["Zubrowka", "vodka"])
    result = cli("train", "-o", "profile", "--remove", "zubrowka", "--remove", "word:law")
    assert "Removed listed word Zubrowka\nRemoved listed word Law\n" in result.stdout
    assert asradapt.Profile.load("profile").key == profile.key
    assert not find_traces("zubrowka", "profile")


def test_removing_everything_leaves_a_profile_that_can_be_updated(profile):
    assert update_profile(remove=["law", "medicine"]).profile.word_counts == {}
    assert update_profile("docs").profile.key == profile.key


def test_removing_a_discovered_topic_cuts_its_sentences():
    rng = random.Random(0)
    vocabularies = [
        "court judge verdict plaintiff appeal motion jury statute",
        "patient dose lisinopril fever clinic nurse tablet symptom",
    ]
    paragraphs = [
        " ".join(" ".join(rng.choices(words.split(), k=10)).capitalize() + "." for _ in range(200))
        for words in vocabularies
    ]
    Path("all.txt").write_text("\n\n".join(paragraphs))
    profile = asradapt.train("all.txt", "profile").profile
    medical_topics = [
        topic for topic in profile.topics if "lisinopril" in profile.topic_arpa(topic).read_text()
    ]
    expected_count = profile.word_counts["verdict"]
    assert update_profile(remove=medical_topics).profile.word_counts["verdict"] == expected_count
    assert not find_traces("lisinopril", "profile")
