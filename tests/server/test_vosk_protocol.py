import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import asradapt
from asradapt import AsradaptError
from asradapt.server.access import is_server_origin
from asradapt.server.vosk_protocol import VoskConnection
from asradapt.server.websocket import MAX_MESSAGE_BYTES

EOF, RESET = '{"eof" : 1}', '{"reset" : 1}'
ALLOWED_ORIGIN = "https://notes.example"


@pytest.fixture(scope="module")
def url(run_server, example_profile):
    with run_server(example_profile, max_connections=4, allow_origins=[ALLOWED_ORIGIN]) as address:
        yield f"ws://{address}"


def send_audio(url, pcm, config=None, message_bytes=8000):
    """Send `pcm` as vosk-server's example client does, and return every reply."""
    with connect(url) as client:
        if config is not None:
            client.send(json.dumps({"config": config}))
        replies = []
        for message in [
            *(pcm[offset : offset + message_bytes] for offset in range(0, len(pcm), message_bytes)),
            EOF,
        ]:
            client.send(message)
            replies.append(json.loads(client.recv()))
        assert list(client) == []  # the server closes without another message
    return replies


def join_text(replies):
    return " ".join(reply["text"] for reply in replies if reply.get("text"))


def receive_close_code(client):
    with pytest.raises(ConnectionClosed) as closed:
        client.recv()
    return closed.value.rcvd.code


def test_each_message_gets_one_reply_with_adapted_words(url, speech):
    replies = send_audio(url, speech, {"sample_rate": 16000}, message_bytes=7999)
    assert "mezzanine tranche" in join_text(replies)
    assert any(reply.get("partial") for reply in replies)
    assert {frozenset(reply) for reply in replies if reply.get("text")} == {
        frozenset({"text", "result"})
    }
    last = [reply for reply in replies if reply.get("text")][-1]["result"][-1]
    assert last.keys() == {"conf", "start", "end", "word"}
    assert 6 < last["end"] < len(speech) / 32000


def test_the_default_rate_is_8000(url, phrase):
    narrow = soxr.resample(np.frombuffer(phrase, "<i2").astype(np.float32), 16000, 8000)
    assert "statement" in join_text(send_audio(url, narrow.astype("<i2").tobytes()))


def test_concurrent_clients_get_same_text_as_sequential_clients(url, speech, phrase):
    def transcribe_pcm(pcm):
        return join_text(send_audio(url, pcm, {"sample_rate": 16000}))

    recordings = [phrase, speech[-len(phrase) :]]
    expected = [transcribe_pcm(pcm) for pcm in recordings]
    assert all(expected) and expected[0] != expected[1]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(transcribe_pcm, recordings)) == expected


def test_reset_returns_result_and_keeps_connection_open(adapted, phrase):
    connection, starts_s = VoskConnection(adapted, rate=16000, written=True), []
    for _ in range(2):
        assert "partial" in json.loads(connection.handle_message(phrase))
        result = json.loads(connection.handle_message(RESET))
        assert result["text"].startswith("Treasuries")
        starts_s.append(result["result"][0]["start"])
    assert starts_s[1] - starts_s[0] == pytest.approx(len(phrase) / 32000, abs=0.15)
    assert not connection.is_finished


def test_alternatives_without_word_times(url, phrase):
    config = {"sample_rate": 16000, "max_alternatives": 2, "words": False}
    first, second = send_audio(url, phrase, config)[-1]["alternatives"]
    assert first.keys() == {"confidence", "text"}
    assert first["confidence"] >= second["confidence"]
    assert first["text"] != second["text"]


def test_a_phrase_list_limits_the_words(url, phrase):
    config = {"sample_rate": 16000, "phrase_list": ["after a statement", "good night", "[unk]"]}
    words = set(join_text(send_audio(url, phrase, config)).split())
    assert {"statement", "[unk]"} <= words <= {"after", "a", "statement", "good", "night", "[unk]"}


def test_client_cannot_select_model(url, phrase, tmp_path):
    assert "rallied" in join_text(
        send_audio(url, phrase, {"sample_rate": 16000, "model": str(tmp_path)})
    )


def test_pages_from_other_origins_cannot_connect(url):
    for origin in ("https://elsewhere.example", "null", "http://127.0.0.1:1", "http://[bad"):
        with pytest.raises(InvalidStatus, match="403"), connect(url, origin=origin):
            pass
    for origin in (ALLOWED_ORIGIN, url.replace("ws:", "http:")):
        with connect(url, origin=origin) as client:
            client.send(EOF)
            assert json.loads(client.recv()) == {"text": ""}


def test_dns_name_of_server_is_not_its_origin():
    assert not is_server_origin("http://site.example:2700", "site.example:2700")
    assert is_server_origin("http://localhost:2700", "localhost:2700")


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("hello", 1008),
        ('{"config": {"sample_rate": 0}}', 1008),
        (bytes(MAX_MESSAGE_BYTES + 2), 1009),
    ],
    ids=["text", "rate", "size"],
)
def test_a_bad_message_closes_its_connection_with_a_reason(url, message, code):
    with connect(url) as client:
        client.send(message)
        assert receive_close_code(client) == code


def test_full_server_rejects_clients_until_one_disconnects(url):
    with connect(url) as a, connect(url) as b, connect(url) as c, connect(url) as d:
        for client in (a, b, c, d):
            client.send(RESET)
            client.recv()
        with connect(url) as late:
            assert receive_close_code(late) == 1013
    assert send_audio(url, b"") == [{"text": ""}]


def test_port_in_use_is_reported(url, vosk_model):
    port = int(url.rsplit(":", 1)[1])
    with pytest.raises(AsradaptError, match=f"{port}.*--port"):
        asradapt.serve(port=port, model=vosk_model)


@pytest.mark.parametrize(
    "config",
    [
        {"sample_rate": "16000", "words": 1, "max_alternatives": 0.0, "phrase_list": None},
        {"sample_rate": 16000.0, "words": True, "max_alternatives": -1, "other": [{}]},
    ],
)
def test_loosely_typed_config_is_accepted(adapted, phrase, config):
    connection = VoskConnection(adapted)
    assert connection.handle_message(json.dumps({"config": config})) is None
    connection.handle_message(phrase)
    assert json.loads(connection.handle_message(EOF))["result"][1]["word"] == "rallied"


@pytest.mark.parametrize(
    "phrases", [[], ["after a statement", "treasuries rallied", "treasury's rallied", "[unk]"]]
)
def test_alternatives_without_profile(baseline_recognizer, phrase, phrases):
    connection = VoskConnection(baseline_recognizer, rate=16000)
    config = {"max_alternatives": 3, "phrase_list": phrases}
    connection.handle_message(json.dumps({"config": config}))
    connection.handle_message(phrase)
    assert 1 < len(json.loads(connection.handle_message(EOF))["alternatives"]) <= 3


def test_message_of_maximum_size_is_accepted(url):
    replies = send_audio(url, bytes(MAX_MESSAGE_BYTES), {"sample_rate": 384_000}, MAX_MESSAGE_BYTES)
    assert replies[-1] == {"text": ""}


def test_idle_connection_survives_keepalive_pings(url, monkeypatch):
    monkeypatch.setattr("asradapt.server.websocket._KEEPALIVE_S", 0.02)
    with connect(f"{url}/any/path") as client:
        with pytest.raises(TimeoutError):
            client.recv(timeout=0.3)
        client.send(EOF)
        assert json.loads(client.recv()) == {"text": ""}


@settings(max_examples=60)
@given(data=st.data())
def test_any_messages_give_replies_or_a_clear_error(adapted, json_values, phrase, data):
    values = json_values("config", "eof", "reset")
    config = st.fixed_dictionaries(
        {},
        optional={
            "sample_rate": st.integers(0, 400_000) | values,
            "words": values,
            "max_alternatives": values,
            "phrase_list": st.lists(st.text(max_size=6) | st.just("yes"), max_size=3) | values,
        },
    )
    message = st.one_of(
        config.map(lambda value: json.dumps({"config": value})),
        values.map(json.dumps),
        st.text(),
        st.binary(),
        st.sampled_from([RESET, phrase[16000:19201]]),
    )
    connection = VoskConnection(adapted)
    for item in [*data.draw(st.lists(message, max_size=4)), EOF]:
        try:
            reply = connection.handle_message(item)
        except AsradaptError as error:
            assert len(str(error).splitlines()) == 1
            is_valid = isinstance(item, bytes) or item in (RESET, EOF)
            # An unusable phrase list is detected when its decoder is created.
            assert not is_valid or "phrases" in str(error)
            return
        assert reply is None or json.loads(reply).keys() & {"text", "partial", "alternatives"}
