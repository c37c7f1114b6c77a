"""Transcript directories of release 0.3.0 stay valid. That release computed the digests below."""

import hashlib
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import asradapt
from asradapt.engines import registry

RELEASED_DIGESTS = [
    (False, {}, "7f22cd0904169513"),
    (True, {}, "85e0fc5ae054611e"),
    (True, {"format": "srt", "engine": "whisper", "model": "tiny"}, "258cb4d70c933793"),
    (
        False,
        {"spoken": True, "chapters": True, "rate": 8000, "model": "models/en", "lang": "en-US"}
        | {"engine": "vosk", "neural": True, "neural_model": "a/b", "pause_s": 0.8, "live": False},
        "5a740bec14a73cdb",
    ),
]


@pytest.mark.parametrize(("has_profile", "options", "digest"), RELEASED_DIGESTS)
def test_nothing_is_redone_even_with_another_default_engine(
    has_profile, options, digest, example_audio, tmp_path, monkeypatch
):
    new_default = replace(registry.ENGINE_SPECS["vosk"], name="new", factory="not_importable:f")
    monkeypatch.setattr(registry, "ENGINE_SPECS", {"new": new_default} | registry.ENGINE_SPECS)
    profile = tmp_path / "profile" if has_profile else None
    if profile:
        shutil.unpack_archive(Path(__file__).parents[1] / "profile" / "format-1.zip", profile)
    source = Path(shutil.copy(example_audio / "law-1.flac", tmp_path))
    os.utime(source, (1_700_000_000, 1_700_000_000))
    output_directory = tmp_path / "out"
    output_directory.mkdir()
    paths = [
        output_directory / f"law-1.{suffix}"
        for suffix in (options.get("format", "txt"), "chapters.vtt", "chapters.md")
    ]
    with (output_directory / ".asradapt-transcripts").open("w") as resume_log:
        for path in paths:
            path.write_text("Corrected by the user.")
            entry = {
                "name": path.name,
                "digest": hashlib.sha256(b"As transcribed.").hexdigest(),
                "source": str(source),
                "stamp": f"law-1.flac {source.stat().st_size} 1700000000000000000",
                "settings": digest,
            }
            resume_log.write("\n" + json.dumps(entry))

    assert asradapt.transcribe(source, profile, output=output_directory, **options) == []
    assert paths[0].read_text() == "Corrected by the user."
    with pytest.raises(asradapt.AsradaptError, match="edited"):
        asradapt.transcribe(source, profile, output=output_directory, **options | {"lang": "en"})
