"""Downloads are tested against a mirror on the loopback interface."""

import hashlib
import io
import json
import os
import random
import shutil
import subprocess
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from asradapt import AsradaptError
from asradapt.engines.vosk.models import check_model_language, find_model, get_model_language
from asradapt.errors import ModelUnavailableError
from asradapt.jobs.models import models

ENGLISH, FRENCH = "vosk-model-small-en-us-0.15", "vosk-model-small-fr-0.22"
WEIGHTS = os.urandom(300_000)


def create_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


class Mirror(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), MirrorHandler)
        self.files, self.entries, self.requests = {}, [], []
        self.is_stalling = False
        self.half_sent, self.resume = threading.Event(), threading.Event()

    def add_model(self, name, lang, model_type="small", obsolete="false", files=None):
        archive = create_zip(files or {f"{name}/am/final.mdl": WEIGHTS})
        self.entries = [entry for entry in self.entries if entry["name"] != name]
        self.entries.append(
            {"name": name, "lang": lang, "type": model_type, "obsolete": obsolete}
            | {"size": len(archive), "md5": hashlib.md5(archive).hexdigest()}
        )
        self.files[f"/{name}.zip"] = archive
        self.files["/model-list.json"] = json.dumps(self.entries).encode()

    def handle_error(self, *_):
        """Clients here are killed on purpose."""


class MirrorHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if (body := self.server.files.get(self.path)) is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2])
        if self.server.is_stalling and self.path.endswith(".zip"):
            self.server.half_sent.set()
            self.server.resume.wait(60)
        self.wfile.write(body[len(body) // 2 :])

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    server = Mirror()
    server.add_model("vosk-model-small-en-in-0.4", "en-in")
    server.add_model("vosk-model-small-en-us-0.3", "en-us", obsolete="true")
    server.add_model("vosk-model-en-us-0.22", "en-us", "big")
    server.add_model("vosk-model-spk-0.4", "all", "spk")
    server.add_model(ENGLISH, "en-us")
    server.add_model(FRENCH, "fr")
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("ASRADAPT_MODEL_URL", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("ASRADAPT_CACHE", str(tmp_path / "cache"))
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.delenv("VOSK_MODEL_PATH", raising=False)
    yield server
    server.resume.set()
    server.shutdown()
    server.server_close()


def install_model(directory):
    (directory / "am").mkdir(parents=True)
    (directory / "am" / "final.mdl").write_bytes(b"model")
    return directory


def test_first_use_downloads_small_model_once(mirror):
    directory = find_model(None, "en")
    assert directory.name == ENGLISH
    assert (directory / "am" / "final.mdl").read_bytes() == WEIGHTS
    mirror.requests.clear()
    assert find_model(None, "en") == find_model(ENGLISH, "en") == directory
    assert not mirror.requests


def test_models_in_vosk_search_path_are_found(tmp_path, mirror, monkeypatch):
    install_model(tmp_path / "home" / ".cache" / "vosk" / "vosk-model-fr-0.22")
    small = install_model(tmp_path / "home" / ".cache" / "vosk" / FRENCH)
    chinese = install_model(tmp_path / "elsewhere" / "vosk-model-small-cn-0.22")
    monkeypatch.setenv("VOSK_MODEL_PATH", str(chinese.parent))
    assert (find_model(None, "fr"), find_model(None, "zh")) == (small, chinese)
    assert not mirror.requests


@pytest.mark.parametrize(
    ("lang", "expected"),
    [
        ("en_IN", "vosk-model-small-en-in-0.4"),
        ("en-gb", "vosk-model-small-en-gb-0.15"),
        ("en-AU", ENGLISH),
        ("ar-tn", "vosk-model-small-ar-tn-0.1-linto"),
        ("ar", "vosk-model-small-ar-0.3"),
        ("cn", "vosk-model-small-cn-0.22"),
    ],
)
def test_dialect_selects_its_model(mirror, lang, expected):
    mirror.add_model("vosk-model-small-en-gb-0.15", "en-gb")
    mirror.add_model("vosk-model-small-ar-tn-0.1-linto", "ar-tn")
    mirror.add_model("vosk-model-small-ar-0.3", "ar")
    mirror.add_model("vosk-model-small-cn-0.22", "cn")
    models("en")
    directory = find_model(None, lang)
    assert directory.name == expected
    check_model_language(directory, lang, None)
    mirror.requests.clear()
    assert find_model(None, lang) == directory and not mirror.requests


def test_another_dialect_is_used_with_a_warning_when_offline(mirror, caplog):
    models("en")
    mirror.files.clear()
    assert find_model(None, "en-in").name == ENGLISH
    assert "download for 'en-in' failed" in caplog.text


def test_language_download_ignores_an_installed_big_model(tmp_path):
    big = install_model(tmp_path / "home" / ".cache" / "vosk" / "vosk-model-fr-0.22")
    assert find_model(None, "fr") == big
    assert models("fr")[0].name == FRENCH


def test_obsolete_model_is_downloaded_by_name():
    [model] = models("vosk-model-small-en-us-0.3")
    assert (model.path / "am" / "final.mdl").read_bytes() == WEIGHTS


def test_nested_model_directory_is_found(tmp_path, monkeypatch):
    inner = install_model(tmp_path / FRENCH / FRENCH)
    monkeypatch.setenv("ASRADAPT_MODEL", str(inner.parent))
    assert find_model(None, "fr") == inner


def test_only_default_model_raises_model_unavailable(mirror):
    with pytest.raises(ModelUnavailableError, match="choose from en-in, en-us, fr"):
        find_model(None, "xx")
    with pytest.raises(AsradaptError, match=f"Did you mean {FRENCH}"):
        find_model("vosk-model-small-fr", "fr")
    mirror.files.clear()
    with pytest.raises(ModelUnavailableError, match="Not Found"):
        find_model(None, "en")
    for specified in (ENGLISH, "no/such/directory"):
        with pytest.raises(AsradaptError) as raised:
            find_model(specified, "en")
        assert not isinstance(raised.value, ModelUnavailableError)


@pytest.mark.parametrize(
    ("name", "lang"),
    [(ENGLISH, "en"), ("vosk-model-fr-0.6-linto", "fr"), ("vosk-model-spk-0.4", None), ("m", None)],
)
def test_language_is_parsed_from_name(name, lang):
    assert get_model_language(Path(name)) == lang


def test_command_lists_and_downloads(cli):
    assert Path(cli("models", "fr").stdout.strip()).name == FRENCH
    records = [json.loads(line) for line in cli("models", "--json").stdout.splitlines()]
    assert [model["name"] for model in records if model["path"]] == [FRENCH]
    assert len(records) == 5  # neither the obsolete model nor the speaker model
    assert records[-1]["name"] == "parakeet-tdt-0.6b-v3"
    assert cli("models", "-l", "fr").stdout.splitlines()[1].split()[:2] == [FRENCH, "fr"]


@pytest.mark.parametrize("listing", [b"<html>Sign in", b"{}x", b"[1]", b'[{"type": "small"}]'])
def test_installed_models_are_listed_when_catalog_is_invalid(mirror, listing, caplog):
    models("fr")
    mirror.files["/model-list.json"] = listing
    assert [model.name for model in models() if model.path] == [FRENCH]
    assert "not a list of models" in caplog.text


@pytest.mark.parametrize("member", ["m/../../../out", "../out", "{root}/out", "m\\..\\..\\out"])
def test_archive_cannot_write_outside_its_directory(tmp_path, mirror, member):
    files = {"m/am/final.mdl": WEIGHTS, member.format(root=tmp_path): b"x"}
    mirror.add_model(FRENCH, "fr", files=files)
    with pytest.raises(AsradaptError, match="outside"):
        models("fr")
    assert not [*tmp_path.rglob("out"), *tmp_path.rglob("final.mdl")]


def test_symlink_in_archive_becomes_regular_file(tmp_path, mirror):
    link = zipfile.ZipInfo("m/link")
    link.external_attr = 0o120777 << 16
    mirror.add_model(FRENCH, "fr", files={"m/am/final.mdl": WEIGHTS, link: str(tmp_path)})
    assert (find_model(None, "fr") / "link").read_text() == str(tmp_path)


def test_catalog_name_cannot_point_outside_cache(mirror):
    mirror.add_model("../../vosk-model-small-de-1", "de")
    assert not [model for model in models(lang="de") if "vosk" in model.name]


@pytest.mark.parametrize(
    ("files", "cause"),
    [({"m/am/final.mdl": bytes(10**7)}, "unpacked size"), ({"m/README": WEIGHTS}, "no Vosk model")],
)
def test_invalid_archive_is_rejected(mirror, files, cause):
    mirror.add_model(FRENCH, "fr", files=files)
    with pytest.raises(AsradaptError, match=cause):
        models("fr")
    assert not models(lang="fr", installed=True)


@pytest.mark.parametrize("name", ["/model-list.json", f"/{FRENCH}.zip"])
def test_corrupt_mirror_gives_model_or_one_line_error(tmp_path, mirror, name):
    files = {"m/am/final.mdl": b"weights" * 9, "m/conf/model.conf": b"--beam=10"}
    rng, error_count = random.Random(0), 0
    for _ in range(150):
        mirror.entries = []
        mirror.add_model(FRENCH, "fr", files=files)
        corrupt = bytearray(mirror.files[name])
        for index in rng.sample(range(len(corrupt)), 2):
            corrupt[index] = rng.choice([*b'\0\1\x0c\x0e/."9\xff', rng.randrange(256)])
        mirror.files[name] = bytes(corrupt)
        if name.endswith(".zip"):
            entry = mirror.entries[0] | {"md5": hashlib.md5(corrupt).hexdigest()}
            mirror.files["/model-list.json"] = json.dumps([entry]).encode()
        try:
            [model] = models("fr")
            assert (model.path / "am" / "final.mdl").read_bytes() == files["m/am/final.mdl"]
            shutil.rmtree(model.path)
        except AsradaptError as error:
            error_count += 1
            assert "\n" not in str(error) and "disk space" not in str(error)
        assert not list(tmp_path.glob("cache/models/*"))
    assert error_count > 30


def test_truncated_download_installs_nothing(mirror):
    mirror.files[f"/{FRENCH}.zip"] = mirror.files[f"/{FRENCH}.zip"][:1000]
    with pytest.raises(AsradaptError, match="incomplete"):
        models("fr")
    assert not models(lang="fr", installed=True)


def test_killed_download_installs_nothing_and_rerun_succeeds(tmp_path, mirror):
    mirror.is_stalling = True
    with subprocess.Popen([sys.executable, "-m", "asradapt", "models", "fr"]) as process:
        assert mirror.half_sent.wait(60)
        process.kill()
    assert not models(lang="fr", installed=True)
    mirror.resume.set()
    assert (find_model(None, "fr") / "am" / "final.mdl").read_bytes() == WEIGHTS
    assert not list(tmp_path.rglob("*.partial"))


def test_concurrent_downloads_fetch_archive_once(mirror):
    mirror.is_stalling = True
    threads = [threading.Thread(target=models, args=["fr"]) for _ in range(2)]
    for thread in threads:
        thread.start()
        assert mirror.half_sent.wait(60)
    threading.Timer(0.3, mirror.resume.set).start()
    for thread in threads:
        thread.join()
    assert mirror.requests.count(f"/{FRENCH}.zip") == 1
    assert len(models(lang="fr", installed=True)) == 1


def test_full_disk_installs_nothing(cli, disk_full_at):
    result = cli("models", "fr", preexec_fn=disk_full_at(100_000))
    assert result.returncode == 1
    assert "disk space" in result.stderr.splitlines()[-1]
    assert not models(lang="fr", installed=True)
    assert cli("models", "fr").returncode == 0
