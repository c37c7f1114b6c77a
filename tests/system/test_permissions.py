import os

import pytest

import asradapt
from asradapt.system.atomic import write_file_atomically
from asradapt.system.cache import get_or_build_entry
from asradapt.system.permissions import open_private

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs Unix permissions")


@pytest.fixture(autouse=True)
def permissive_umask():
    previous_umask = os.umask(0o022)
    yield
    os.umask(previous_umask)


def get_modes(directory):
    return {path.stat().st_mode & 0o777 for path in (directory, *directory.rglob("*"))}


def test_new_file_is_owner_only_and_existing_file_keeps_its_mode(tmp_path):
    path = tmp_path / "logs" / "today" / "log.jsonl"
    open_private(path, "a").close()
    assert get_modes(tmp_path / "logs") == {0o700, 0o600}
    path.chmod(0o640)
    open_private(path, "a").close()
    with write_file_atomically(path, is_private=True):
        pass
    assert path.stat().st_mode & 0o777 == 0o640


def test_cache_is_owner_only(tmp_path, monkeypatch):
    def build(directory):
        (directory / "graph").mkdir()
        (directory / "graph" / "words.txt").write_text("private")

    monkeypatch.setenv("ASRADAPT_CACHE", str(tmp_path / "cache"))
    get_or_build_entry("test", 1, build)
    assert get_modes(tmp_path / "cache") == {0o700, 0o600}


def test_profile_is_owner_only_until_the_user_shares_it(tmp_path):
    (source := tmp_path / "a.txt").write_text("The court denied the motion.")
    directory = asradapt.train(source, tmp_path / "profile", topic="law").profile.path
    assert get_modes(directory) == {0o700, 0o600}
    for path in (directory, *directory.rglob("*")):
        path.chmod(0o750 if path.is_dir() else 0o640)
    (source := tmp_path / "b.txt").write_text("Whisk the eggs.")
    asradapt.train(source, directory, update=True, topic="food")
    assert get_modes(directory) == {0o750, 0o640}
