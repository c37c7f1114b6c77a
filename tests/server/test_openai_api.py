import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.request import urlopen

import openai
import pytest
from openai.types.audio import TranscriptionVerbose
from websockets.sync.client import connect

import asradapt
from asradapt.adapt.stream import Stream
from asradapt.output.subtitles import format_srt, format_vtt
from asradapt.server import uploads

PATH = "/v1/audio/transcriptions"
MAX_UPLOADS = 8
FORM_HEADERS = {"Content-Type": "multipart/form-data; boundary=boundary"}
FILE_HEADER = b'--boundary\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
FORM_END = b"\r\n--boundary--\r\n"


@pytest.fixture(scope="module")
def address(run_server, example_profile):
    options = {"engine": "vosk", "max_uploads": MAX_UPLOADS, "max_upload_mb": 30}
    with run_server(example_profile, **options) as address:
        yield address


@pytest.fixture(scope="module")
def client(address):
    with openai.OpenAI(base_url=f"http://{address}/v1", api_key="unused", max_retries=0) as client:
        yield client


@pytest.fixture(scope="module")
def clip(tmp_path_factory, write_wav, phrase):
    return write_wav(tmp_path_factory.mktemp("uploads") / "clip.wav", phrase)


def transcribe_file(client, file, **fields):
    return client.audio.transcriptions.create(file=file, model="whisper-1", **fields)


def wait_for_upload_count(address, expected_count, timeout_s=30):
    deadline = time.monotonic() + timeout_s
    while True:
        with urlopen(f"http://{address}/health") as response:
            if json.load(response) == {"status": "ok", "uploads": expected_count}:
                return
        assert time.monotonic() < deadline
        time.sleep(0.02)


def start_incomplete_upload(address):
    connection = HTTPConnection(address)
    connection.request("POST", PATH, FILE_HEADER, FORM_HEADERS | {"Content-Length": "100000"})
    return closing(connection)


def test_every_format_matches_transcribe(client, clip, example_profile, vosk_model):
    [expected] = asradapt.transcribe(clip, example_profile, model=vosk_model, engine="vosk")
    assert expected.text.startswith("Treasuries rallied")
    result = transcribe_file(client, clip, language="en-US", temperature=0.2)
    assert (result.text, result.usage.seconds) == (expected.text, 3)
    assert transcribe_file(client, clip, response_format="text") == expected.text + "\n"
    assert transcribe_file(client, clip, response_format="srt") == format_srt(expected)
    assert transcribe_file(client, clip, response_format="vtt") == format_vtt(expected)


def test_verbose_json_has_word_and_segment_times(client, encode, phrase, tmp_path):
    path = encode(tmp_path / "clip.webm", phrase, "libopus")
    fields = {"response_format": "verbose_json", "timestamp_granularities": ["word", "segment"]}
    result = TranscriptionVerbose.model_validate(transcribe_file(client, path, **fields).to_dict())
    assert (result.language, result.duration) == ("en", pytest.approx(2.9, abs=0.1))
    assert "rallied" in result.text
    assert " ".join(word.word for word in result.words) == result.text
    assert "".join(segment.text for segment in result.segments).strip() == result.text
    times = [time_s for word in result.words for time_s in (word.start, word.end)]
    assert times == sorted(times) and 2 < times[-1] <= result.duration
    assert (result.segments[0].start, result.segments[-1].end) == (times[0], times[-1])


def test_streamed_deltas_join_to_unstreamed_text(client, write_wav, phrase, tmp_path):
    path = write_wav(tmp_path / "three.wav", (phrase + bytes(48_000)) * 3)
    *deltas, done = transcribe_file(client, path, stream=True)
    assert [event.type for event in deltas] == ["transcript.text.delta"] * 3
    assert done.type == "transcript.text.done"
    assert "".join(event.delta for event in deltas) == done.text
    assert done.text == transcribe_file(client, path).text


def test_prompt_and_keywords_prime_only_their_request(client, clip, monkeypatch):
    calls, prime = [], Stream.prime

    def record_prime(stream, words):
        calls.append((stream, list(words)))
        prime(stream, words)

    def get_log_prob(**fields):
        result = transcribe_file(client, clip, response_format="verbose_json", **fields)
        return result.segments[0].avg_logprob

    monkeypatch.setattr(Stream, "prime", record_prime)
    expected = get_log_prob()
    get_log_prob(prompt="Up 5%. Bonds fell.", keywords=["Okafor", "yield curve"])
    assert [words for _, words in calls] == [
        ["up", "five", "percent"],
        ["bonds", "fell"],
        ["okafor"],
        ["yield", "curve"],
    ]
    assert len({id(stream) for stream, _ in calls}) == 1
    assert get_log_prob() == expected


def test_eight_concurrent_uploads_get_their_own_text(client, clip, write_wav, speech, tmp_path):
    paths = [clip, write_wav(tmp_path / "end.wav", speech[-64_000:])]
    expected = [transcribe_file(client, path).text for path in paths]
    assert all(expected) and expected[0] != expected[1]
    with ThreadPoolExecutor(MAX_UPLOADS) as pool:
        texts = pool.map(lambda path: transcribe_file(client, path).text, paths * 4)
        assert list(texts) == expected * 4


def test_full_queue_returns_429_until_clients_disconnect(address, client, clip):
    with ExitStack() as stack:
        for _ in range(MAX_UPLOADS):
            stack.enter_context(start_incomplete_upload(address))
        wait_for_upload_count(address, MAX_UPLOADS)
        with pytest.raises(openai.RateLimitError) as raised:
            transcribe_file(client, clip)
        assert raised.value.response.headers["Retry-After"] == "5"
    wait_for_upload_count(address, 0)
    assert "rallied" in transcribe_file(client, clip).text


def test_stalled_upload_returns_408(address, monkeypatch):
    monkeypatch.setattr("asradapt.server.openai_request.READ_TIMEOUT_S", 0.1)
    with start_incomplete_upload(address) as connection:
        assert connection.getresponse().status == 408


@pytest.mark.parametrize("is_streamed", [False, True])
def test_disconnect_stops_decoding(address, write_wav, speech, tmp_path, monkeypatch, is_streamed):
    chunk_sizes, read_audio = [], uploads.read_audio

    def read_and_record(*arguments, **options):
        for chunk in read_audio(*arguments, **options):
            chunk_sizes.append(len(chunk))
            yield chunk

    monkeypatch.setattr(uploads, "read_audio", read_and_record)
    audio = write_wav(tmp_path / "long.wav", speech * 100).read_bytes()
    field = f'--boundary\r\nContent-Disposition: form-data; name="stream"\r\n\r\n{is_streamed}\r\n'
    with closing(HTTPConnection(address)) as connection:
        body = field.lower().encode() + FILE_HEADER + audio + FORM_END
        connection.request("POST", PATH, body, FORM_HEADERS)
        while not chunk_sizes:
            time.sleep(0.02)
    wait_for_upload_count(address, 0, timeout_s=120)
    assert sum(chunk_sizes) < len(audio) * 0.9


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"file": b""}, "file"),
        ({"file": b"This is not audio." * 100}, "file"),
        ({"file": b"This is not audio." * 100, "stream": True}, "file"),
        ({"response_format": "diarized_json"}, "response_format"),
        ({"response_format": "srt", "stream": True}, "stream"),
        ({"timestamp_granularities": ["word"]}, "timestamp_granularities"),
        ({"timestamp_granularities": ["letter"]}, "timestamp_granularities"),
        ({"language": "fr"}, "language"),
        ({"languages": ["fr", "de"]}, "languages"),
        ({"prompt": "word " * 30_000}, "prompt"),
    ],
)
def test_invalid_field_returns_400(client, clip, fields, param):
    with pytest.raises(openai.BadRequestError) as raised:
        transcribe_file(client, **{"file": clip} | fields)
    assert (raised.value.type, raised.value.param) == ("invalid_request_error", param)
    assert "asradapt-" not in raised.value.message  # the temporary directory


def test_truncated_audio_is_an_error_even_after_deltas(client, write_wav, phrase, tmp_path):
    audio = write_wav(tmp_path / "a.wav", (phrase + bytes(48_000)) * 4).read_bytes()[:-150_000]
    events = transcribe_file(client, audio, stream=True)
    assert next(events).type == "transcript.text.delta"
    with pytest.raises(openai.APIError) as raised:
        list(events)
    assert raised.value.code == "truncated_audio"


@pytest.mark.parametrize(
    ("method", "path", "body", "headers", "expected_status"),
    [
        ("GET", "/v1/missing", None, {}, 404),
        ("GET", PATH, None, {}, 405),
        ("POST", PATH, b"{}", {"Content-Type": "application/json"}, 400),
        ("POST", PATH, b"no boundary", FORM_HEADERS, 400),
        ("POST", PATH, b"x", {"Content-Type": "multipart/form-data"}, 400),
        ("POST", PATH, FORM_END, FORM_HEADERS, 400),
        ("POST", PATH, FILE_HEADER + b"no end", FORM_HEADERS, 400),
        ("POST", PATH, None, FORM_HEADERS | {"Content-Length": "31000000"}, 413),
        ("POST", PATH, [FILE_HEADER, *[bytes(10**6)] * 31, FORM_END], FORM_HEADERS, 413),
    ],
    ids=lambda value: value if isinstance(value, str | int) else "",
)
def test_invalid_request_has_openai_error_shape(
    address, method, path, body, headers, expected_status
):
    with closing(HTTPConnection(address)) as connection:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        assert response.status == expected_status
        assert json.load(response)["error"].keys() == {"message", "type", "param", "code"}


def test_model_list_names_the_profile(client, example_profile):
    assert [model.id for model in client.models.list()] == [example_profile.name]
    assert client.models.retrieve("whisper-1").id == example_profile.name


def test_default_engines_are_two_pass_for_uploads_and_vosk_for_websockets(
    run_server, vosk_model, clip, phrase, monkeypatch
):
    monkeypatch.setenv("ASRADAPT_MODEL", str(vosk_model))
    with (
        run_server(model=None) as address,
        openai.OpenAI(base_url=f"http://{address}/v1", api_key="unused") as client,
        connect(f"ws://{address}") as socket,
        ThreadPoolExecutor(2) as pool,
    ):
        first, second = pool.map(lambda path: transcribe_file(client, path).text, [clip] * 2)
        assert first == second and "after a dovish statement" in first
        for message in ('{"config": {"sample_rate": 16000}}', phrase, '{"eof": 1}'):
            socket.send(message)
        live_text = " ".join(json.loads(reply).get("text", "") for reply in socket)
        assert "rallied" in live_text and "dovish" not in live_text  # not in Vosk's lexicon


def test_keyword_corrects_a_word_in_its_request_only(
    run_server, vosk_model, example_audio, tmp_path, monkeypatch
):
    monkeypatch.setenv("ASRADAPT_MODEL", str(vosk_model))
    profile = asradapt.train(example_audio.parent / "lms" / "finance", tmp_path / "profile").profile
    path = example_audio / "medicine-2.flac"
    with (
        run_server(profile, model=None) as address,
        openai.OpenAI(base_url=f"http://{address}/v1", api_key="unused") as client,
    ):
        assert "echocardiogram" in transcribe_file(client, path, keywords=["echocardiogram"]).text
        assert "echocardiogram" not in transcribe_file(client, path).text
