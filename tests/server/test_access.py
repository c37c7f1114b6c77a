import json
from contextlib import closing
from http.client import HTTPConnection

import openai
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import asradapt
from asradapt.server.access import is_loopback_host

API_KEY = "test-key"
AUTHORIZATION = {"Authorization": f"Bearer {API_KEY}"}
ALLOWED_ORIGIN = "https://notes.example"


@pytest.fixture(scope="module")
def address(run_server):
    with run_server(api_key=API_KEY, allow_origins=[ALLOWED_ORIGIN]) as address:
        yield address


def send_request(address, method, path, headers):
    with closing(HTTPConnection(address)) as connection:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        response.read()
        return response


def test_http_requires_api_key_except_for_health(address):
    with openai.OpenAI(base_url=f"http://{address}/v1", api_key="wrong") as client:
        with pytest.raises(openai.AuthenticationError) as raised:
            client.audio.transcriptions.create(file=b"RIFF", model="whisper-1")
        assert raised.value.code == "invalid_api_key"
        assert client.with_options(api_key=API_KEY).models.list().data[0].id == "asradapt"
    assert send_request(address, "GET", "/v1/models", {}).status == 401
    assert send_request(address, "GET", "/v1/models", {"Authorization": "Bearer é"}).status == 401
    assert send_request(address, "GET", "/health", {}).status == 200


def test_websocket_requires_api_key_in_header_or_url(address):
    for path in ("/", "/health", "/?api_key=wrong"):
        with pytest.raises(InvalidStatus, match="401"), connect(f"ws://{address}{path}"):
            pass
    for path, headers in ((f"/?api_key={API_KEY}", {}), ("/", AUTHORIZATION)):
        with connect(f"ws://{address}{path}", additional_headers=headers) as client:
            client.send('{"eof": 1}')
            assert json.loads(client.recv()) == {"text": ""}


def test_http_origin_check_and_cors_headers(address):
    path, allow_origin = "/v1/audio/transcriptions", "Access-Control-Allow-Origin"
    for method in ("POST", "OPTIONS"):
        headers = {"Origin": "https://elsewhere.example"} | AUTHORIZATION
        rejected = send_request(address, method, path, headers)
        assert (rejected.status, rejected.getheader(allow_origin)) == (403, None)
    headers = {"Origin": ALLOWED_ORIGIN, "Access-Control-Request-Headers": "authorization"}
    preflight = send_request(address, "OPTIONS", path, headers)
    assert (preflight.status, preflight.getheader(allow_origin)) == (204, ALLOWED_ORIGIN)
    assert preflight.getheader("Access-Control-Allow-Headers") == "authorization"
    models = send_request(address, "GET", "/v1/models", {"Origin": ALLOWED_ORIGIN} | AUTHORIZATION)
    assert (models.status, models.getheader(allow_origin)) == (200, ALLOWED_ORIGIN)


def test_loopback_hosts():
    assert all(map(is_loopback_host, ["127.0.0.1", "127.1.2.3", "::1", "localhost"]))
    assert not any(map(is_loopback_host, ["0.0.0.0", "::", "", "localhost.example"]))


def test_remote_host_requires_api_key_or_waiver(run_server, monkeypatch):
    # The server still binds 127.0.0.1, so that the test opens no port to the network.
    monkeypatch.setattr("asradapt.jobs.serve.is_loopback_host", lambda host: False)
    with pytest.raises(asradapt.AsradaptError, match="--api-key.*--no-auth"), run_server():
        pass
    with run_server(no_auth=True) as address:
        assert send_request(address, "GET", "/v1/models", {}).status == 200
