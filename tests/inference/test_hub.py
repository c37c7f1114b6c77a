import hashlib
import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from huggingface_hub import HfApi, constants

from asradapt.errors import AsradaptError, ModelUnavailableError
from asradapt.inference import download, hub
from asradapt.inference.graph_builder import Checkpoint

REVISION = "0" * 40
FILES = {"config.json": b"{}", "tokenizer.json": b"{}", "model.safetensors": b"0123456789"}


@pytest.fixture
def model_directory(tmp_path):
    for name, content in FILES.items():
        (tmp_path / name).write_bytes(content)
    return tmp_path


@pytest.fixture
def local_hub(tmp_path, monkeypatch):
    """A hub on the loopback interface with one repository, and empty local caches."""
    state = SimpleNamespace(files=dict(FILES), requests=[], sha256=None)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            offset = int(self.headers.get("Range", "bytes=0-")[6:-1])
            if self.path.startswith("/api/"):
                siblings = [describe_file(*item) for item in state.files.items()]
                body = json.dumps(
                    {"id": "lab/model", "sha": REVISION, "siblings": siblings}
                ).encode()
            else:
                name = self.path.rpartition("/")[2]
                state.requests.append((name, offset))
                body = state.files[name][offset:]
            self.send_response(206 if offset else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def describe_file(name, content):
        sha256 = state.sha256 or hashlib.sha256(content).hexdigest()
        lfs = {"size": len(content), "sha256": sha256, "pointerSize": 0}
        return {"rfilename": name, "size": len(content), "lfs": lfs}

    def stop_server():
        server.shutdown()
        server.server_close()

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(download, "model_info", HfApi(endpoint).model_info)
    monkeypatch.setattr(download, "hf_hub_url", lambda _, name, revision: f"{endpoint}/{name}")
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    state.stop_server = stop_server
    yield state
    stop_server()


def test_only_declared_files_are_downloaded_and_only_once(local_hub):
    local_hub.files["model.fp32-00001-of-00002.safetensors"] = b"other precision"
    directory = hub.resolve_model_directory("lab/model")
    assert {name for name, _ in local_hub.requests} == FILES.keys()
    assert (directory / "model.safetensors").read_bytes() == FILES["model.safetensors"]
    local_hub.stop_server()
    assert hub.resolve_model_directory("lab/model") == directory


def test_interrupted_download_resumes_at_its_offset(local_hub, tmp_path):
    (tmp_path / f"model.safetensors.{REVISION}.partial").write_bytes(b"0123")
    assert hub.resolve_model_directory("lab/model", ["model.safetensors"], tmp_path) == tmp_path
    assert local_hub.requests == [("model.safetensors", 4)]
    assert (tmp_path / "model.safetensors").read_bytes() == FILES["model.safetensors"]


def test_corrupt_download_is_discarded(local_hub):
    local_hub.sha256 = "f" * 64
    with pytest.raises(ModelUnavailableError, match="checksum"):
        hub.resolve_model_directory("lab/model")
    local_hub.sha256 = None
    assert (hub.resolve_model_directory("lab/model") / "config.json").read_bytes() == b"{}"


def test_shards_are_downloaded_by_their_index(local_hub):
    del local_hub.files["model.safetensors"]
    weight_map = {"a": "part-1.safetensors", "b": "part-2.safetensors"}
    local_hub.files |= dict.fromkeys(weight_map.values(), b"shard")
    local_hub.files["model.safetensors.index.json"] = json.dumps(
        {"weight_map": weight_map}
    ).encode()
    paths = hub.list_weight_files(hub.resolve_model_directory("lab/model"))
    assert [(path.name, path.read_bytes()) for path in paths] == [
        (name, b"shard") for name in weight_map.values()
    ]


def test_hub_client_cache_is_used_without_a_request(local_hub, tmp_path):
    repository = tmp_path / "hub" / "models--lab--model"
    snapshot = repository / "snapshots" / REVISION
    for path, text in {repository / "refs/main": REVISION, snapshot / "onnx/a.onnx": ""}.items():
        path.parent.mkdir(parents=True)
        path.write_text(text)
    local_hub.stop_server()
    assert hub.resolve_model_directory("lab/model", ["onnx/a.onnx"]) == snapshot


def test_unreachable_hub_raises_without_retrying(local_hub, monkeypatch):
    local_hub.stop_server()
    monkeypatch.setattr(time, "sleep", lambda _: pytest.fail("the request was retried"))
    with pytest.raises(ModelUnavailableError, match="lab/model") as raised:
        hub.resolve_model_directory("lab/model")
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("name", FILES)
def test_missing_file_is_named(model_directory, name):
    (model_directory / name).unlink()
    with pytest.raises(AsradaptError, match=f"lacks {name}"):
        hub.resolve_model_directory(str(model_directory))


def test_nonexistent_path_is_rejected(tmp_path):
    with pytest.raises(AsradaptError, match="no such directory"):
        hub.resolve_model_directory(str(tmp_path / "absent"))


def test_model_is_converted_again_only_when_it_changes(model_directory):
    sources = []

    def convert_model():
        return hub.get_converted_directory(
            model_directory, lambda source, _: sources.append(source)
        )

    first = convert_model()
    assert convert_model() == first and len(sources) == 1
    os.utime(model_directory / "model.safetensors", (0, 0))
    assert convert_model() != first and len(sources) == 2


def test_failed_conversion_leaves_no_cache_entry(model_directory):
    for _ in range(2):
        with pytest.raises(AsradaptError, match="corrupt or incomplete"):
            hub.get_converted_directory(model_directory, lambda source, _: Checkpoint(source))
