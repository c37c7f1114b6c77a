import os
import tempfile
from pathlib import Path

import pytest

from asradapt.system.temp_paths import provide_ascii_path


def raise_os_error(source, target):
    raise OSError


@pytest.mark.parametrize("failing_calls", [(), ("symlink",), ("symlink", "link")])
def test_non_ascii_paths_get_temporary_ascii_paths(tmp_path, monkeypatch, failing_calls):
    (home := tmp_path / "José 日本").mkdir()
    (shared := tmp_path / "shared").mkdir()
    (home / "means").write_text("content")
    monkeypatch.setattr(tempfile, "tempdir", str(home))
    monkeypatch.setenv("PROGRAMDATA", str(shared))
    for name in failing_calls:
        monkeypatch.setattr(os, name, raise_os_error)
    with provide_ascii_path(home / "means") as file, provide_ascii_path(home) as directory:
        assert file.isascii() and directory.isascii()
        assert Path(file).read_text() == Path(directory, "means").read_text() == "content"
    assert sorted(tmp_path.rglob("*")) == sorted([home, home / "means", shared])
