import os
import subprocess
import sys
from pathlib import Path

import pytest

from asradapt.system.atomic import (
    recover_directory,
    write_directory_atomically,
    write_file_atomically,
)
from asradapt.system.paths import is_within

INCREMENT_SCRIPT = """
import sys
from pathlib import Path
from asradapt.system.atomic import write_directory_atomically
directory = Path(sys.argv[1])
for _ in range(15):
    with write_directory_atomically(directory) as temp_path:
        (temp_path / "count").write_text(str(int((directory / "count").read_text()) + 1))
"""


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "result.txt"
    path.write_text("old")
    with pytest.raises(RuntimeError), write_file_atomically(path) as temp_path:
        temp_path.write_text("partial")
        raise RuntimeError
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_directory_is_replaced_completely(tmp_path):
    path = tmp_path / "directory"
    for name in ("first", "second"):
        with write_directory_atomically(path) as temp_path:
            (temp_path / name).write_text(name)
    assert [file.name for file in path.iterdir()] == ["second"]
    assert list(tmp_path.iterdir()) == [path]


def test_a_kill_between_the_two_renames_loses_nothing(tmp_path):
    (tmp_path / ".directory.previous").mkdir()
    (tmp_path / ".directory.previous" / "kept").write_text("old")
    recover_directory(tmp_path / "directory")
    assert (tmp_path / "directory" / "kept").read_text() == "old"


def test_failed_directory_write_leaves_no_files(tmp_path):
    with (
        pytest.raises(RuntimeError),
        write_directory_atomically(tmp_path / "directory") as temp_path,
    ):
        (temp_path / "partial").write_text("partial")
        raise RuntimeError
    assert not list(tmp_path.iterdir())


def test_failed_rename_restores_the_old_directory(tmp_path, monkeypatch):
    def replace(source, target):
        if source.suffix == ".partial":
            raise OSError(5, "Refused", str(source))
        os.replace(source, target)  # noqa: PTH105

    (path := tmp_path / "directory").mkdir()
    (path / "kept").write_text("old")
    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(OSError) as raised, write_directory_atomically(path):
        pass
    assert raised.value.filename == str(path)
    assert sorted(tmp_path.rglob("*")) == [path, path / "kept"]


def test_directory_writers_are_serialized(tmp_path):
    (path := tmp_path / "directory").mkdir()
    (path / "count").write_text("0")
    writers = [subprocess.Popen([sys.executable, "-c", INCREMENT_SCRIPT, path]) for _ in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert (path / "count").read_text() == "60"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs Unix permissions")
def test_owner_only_permissions_are_preserved(tmp_path):
    (directory := tmp_path / "directory").mkdir(0o700)
    (file := tmp_path / "file").touch(0o600)
    with (
        write_directory_atomically(directory) as new_directory,
        write_file_atomically(file) as new_file,
    ):
        new_file.write_text("secret")
        assert not (new_directory.stat().st_mode | new_file.stat().st_mode) & 0o077
    assert [path.stat().st_mode & 0o777 for path in (directory, file)] == [0o700, 0o600]


def test_stale_temp_files_are_deleted(tmp_path):
    names = [".a.txt.0123abcd.partial", ".a.txt.mine", ".a.txt.4567abcd.partial"]
    for name in names:
        (tmp_path / name).touch()
    for name in names[:2]:
        os.utime(tmp_path / name, (0, 0))
    with write_file_atomically(tmp_path / "a.txt") as temp_path:
        temp_path.write_text("complete")
    assert {path.name for path in tmp_path.iterdir()} == {"a.txt", *names[1:]}


@pytest.mark.skipif(os.name != "posix", reason="Windows limits the complete path")
def test_a_file_may_have_the_longest_name(tmp_path):
    with write_file_atomically(path := tmp_path / f"{'語' * 83}.txt") as temp_path:
        temp_path.write_text("complete")
    assert path.read_text() == "complete"


def test_is_within_follows_links_and_case(tmp_path):
    (file := tmp_path / "file").touch()
    (tmp_path / "link").hardlink_to(file)
    assert is_within(tmp_path / "link", file)
    assert is_within(tmp_path / "new" / ".." / "newer" / "file", tmp_path)
    assert is_within(tmp_path / "Notes.txt", tmp_path / "notes.txt")
    assert not is_within(tmp_path, file) and not is_within(tmp_path / "file2", file)
