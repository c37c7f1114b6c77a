import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from asradapt.system import cache

BUILDER_SCRIPT = """
import sys
from asradapt.system.cache import get_or_build_entry

def build(directory):
    (directory / "first").write_text("1")
    print("building", flush=True)
    sys.stdin.readline()
    (directory / "second").write_text("2")

print("requesting", flush=True)
print(get_or_build_entry("test", "inputs", build))
"""


@pytest.fixture(autouse=True)
def cache_root(tmp_path, monkeypatch):
    monkeypatch.setenv("ASRADAPT_CACHE", str(tmp_path))
    return tmp_path / cache.EVICTABLE_DIRECTORY


def start_builder():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    process = subprocess.Popen([sys.executable, "-c", BUILDER_SCRIPT], **pipes)
    assert process.stdout.readline() == "requesting\n"
    return process


def make_writer(content):
    return lambda directory: (directory / "file").write_text(content)


def test_two_processes_build_an_entry_once():
    first = start_builder()
    assert first.stdout.readline() == "building\n"
    second = start_builder()
    outputs = [process.communicate("\n")[0] for process in (first, second)]
    assert outputs[0] == outputs[1] and "building" not in outputs[1]
    assert (Path(outputs[0].strip()) / "second").read_text() == "2"


def test_partial_entry_of_killed_build_is_deleted(cache_root):
    with start_builder() as process:
        assert process.stdout.readline() == "building\n"
        process.kill()
    cache.get_or_build_entry("test", "other inputs", make_writer("other"))
    assert not list(cache_root.rglob("first"))
    entry = cache.get_or_build_entry("test", "inputs", make_writer("complete"))
    assert (entry / "file").read_text() == "complete"


def delete_path(path):
    (shutil.rmtree if path.is_dir() else os.remove)(path)


def flip_bit_keeping_mtime(path):
    path = path / "file" if path.is_dir() else path
    status, content = path.stat(), path.read_bytes()
    path.write_bytes(bytes([content[0] ^ 1]) + content[1:])
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


CORRUPTIONS = {
    "deleted": delete_path,
    "bit flip": flip_bit_keeping_mtime,
    "empty file": lambda path: (delete_path(path), path.touch()),
    "other JSON": lambda path: (delete_path(path), path.write_text("{}")),
    "binary": lambda path: (delete_path(path), path.write_bytes(b'{"\xff')),
    "directory": lambda path: (delete_path(path), path.mkdir()),
    "dangling link": lambda path: (delete_path(path), path.symlink_to("missing")),
}


@pytest.mark.parametrize("name", ["file", cache.ENTRY_MANIFEST, "."])
@pytest.mark.parametrize("corrupt", CORRUPTIONS.values(), ids=CORRUPTIONS)
def test_corrupt_entry_is_rebuilt(name, corrupt):
    entry = cache.get_or_build_entry("test", 1, make_writer("old"))
    assert (cache.get_or_build_entry("test", 1, make_writer("new")) / "file").read_text() == "old"
    corrupt(entry / name)
    assert (cache.get_or_build_entry("test", 1, make_writer("new")) / "file").read_text() == "new"


def test_builds_can_nest():
    def build_outer(directory):
        make_writer("outer")(directory)
        cache.get_or_build_entry("inner", 1, make_writer("inner"))

    assert (cache.get_or_build_entry("outer", 1, build_outer) / "file").read_text() == "outer"


def test_least_recently_used_entries_are_evicted(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 3500)
    entries = [
        cache.get_or_build_entry("test", number, make_writer("x" * 1000)) for number in range(3)
    ]
    for age_days, entry in zip((3, 2, 1), entries, strict=True):
        os.utime(entry, (time.time() - age_days * 86400,) * 2)
    cache.get_or_build_entry("test", 0, make_writer("unused"))
    entries.append(cache.get_or_build_entry("test", 3, make_writer("x" * 1000)))
    assert [entry.exists() for entry in entries] == [True, False, True, True]


def test_large_file_survives_a_copy_but_not_a_bit_flip(cache_root, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_ALWAYS_CHECKSUMMED_BYTES", 0)
    entry = cache.get_or_build_entry("test", 1, make_writer("old"))
    shutil.copytree(cache_root, tmp_path / "copy", copy_function=shutil.copyfile)
    shutil.rmtree(cache_root)
    (tmp_path / "copy").rename(cache_root)
    assert cache.has_entry("test", 1)
    time.sleep(0.02)  # longer than the resolution of ctime
    flip_bit_keeping_mtime(entry / "file")
    assert not cache.has_entry("test", 1)


def test_root_and_lock_of_the_wrong_type_are_replaced(cache_root):
    cache_root.touch()
    cache_root.with_suffix(".lock").mkdir()
    assert (cache.get_or_build_entry("test", 1, make_writer("new")) / "file").read_text() == "new"


def test_pinned_entry_outlives_eviction_and_version_changes(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 0)
    entries = [
        cache.get_or_build_entry(kind, 1, make_writer("weights"), is_pinned=True)
        for kind in ("model", "model-large")
    ]
    os.utime(entries[0], (0, 0))
    monkeypatch.setattr(cache, "CACHE_VERSION", cache.CACHE_VERSION + 1)
    cache.get_or_build_entry("graph", 1, make_writer("graph"))
    assert cache.has_entry("model", 1, is_pinned=True)
    cache.get_or_build_entry("model", 2, make_writer("new weights"), is_pinned=True)
    assert [entry.exists() for entry in entries] == [False, True]


def test_only_the_entries_of_the_given_profiles_are_deleted():
    entries = [
        cache.get_or_build_entry("test", 1, make_writer("text"), profile_key=key)
        for key in ("first", "second", None)
    ]
    cache.delete_profile_entries(["first"])
    assert [entry.exists() for entry in entries] == [False, True, True]


def test_legacy_entries_are_deleted_and_other_files_are_kept(tmp_path):
    for name in ("graph-0123/seal.json", "my-plots/plot.png"):
        (tmp_path / "graphs" / name).parent.mkdir(parents=True)
        (tmp_path / "graphs" / name).touch()
    cache.get_or_build_entry("test", 1, make_writer("text"))
    assert [path.name for path in (tmp_path / "graphs").iterdir()] == ["my-plots"]
