import shutil

import pytest

import asradapt
from asradapt import AsradaptError


@pytest.fixture
def profile_path(example_profile, tmp_path):
    return shutil.copytree(example_profile, tmp_path / "profile")


def test_entries_accumulate_and_topics_are_kept(profile_path):
    asradapt.teach("Smith, Jones & Co", profile_path)
    profile = asradapt.teach("Okafor", profile_path, sounds_like="oak a four")
    entries = {entry.written: entry.sounds_like for entry in profile.hotwords}
    assert entries.items() >= {"Smith, Jones & Co": (), "Okafor": ("oak", "a", "four")}.items()
    assert "medicine" in profile.topics


@pytest.mark.parametrize("word", [" ", "a | b", "#tag", "!!!"])
def test_invalid_entry_is_rejected_without_changing_the_profile(profile_path, word):
    key = asradapt.Profile.load(profile_path).key
    with pytest.raises(AsradaptError, match=f"^'{word[0]}"):
        asradapt.teach(word, profile_path)
    assert asradapt.Profile.load(profile_path).key == key
