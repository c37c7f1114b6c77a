import contextlib
import io
import random
import sys
import wave
from fractions import Fraction

import av
import numpy as np
import pytest
import soxr
from av.stream import Disposition

from asradapt import AsradaptError, Recognizer
from asradapt.sound.errors import TruncatedAudioError, UndecodableAudioError
from asradapt.sound.files import is_audio_file, read_audio
from asradapt.sound.pcm import BYTES_PER_S, pcm_to_samples


def read_pcm(source, **options):
    return b"".join(read_audio(source, **options))


def recognize_words(recognizer, pcm):
    return " ".join(utterance.text for utterance in recognizer.recognize([pcm])).split()


def mux_pcm(container, stream, pcm, get_delay_s=lambda time_s: 0):
    samples = pcm_to_samples(pcm)
    for start in range(0, len(samples), 1600):
        frame = av.AudioFrame.from_ndarray(samples[None, start : start + 1600], "s16", "mono")
        frame.sample_rate, frame.time_base = 16000, Fraction(1, 16000)
        frame.pts = 16000 * get_delay_s(start / 16000) + start
        container.mux(stream.encode(frame))
    container.mux(stream.encode(None))


def encode_audio(path, pcm, codec, rate=48000, layout="stereo", video_s=0, **options):
    with av.open(str(path), "w") as container:
        audio = container.add_stream(codec, rate=rate, layout=layout)
        if video_s:
            video = container.add_stream("mpeg2video", rate=25, width=32, height=32)
            for index in range(25 * video_s):
                frame = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8), "rgb24")
                frame.pts = index
                container.mux(video.encode(frame))
            container.mux(video.encode(None))
        mux_pcm(container, audio, pcm, **options)
    return path


def write_channels(path, *channels):
    with path.open("wb") as file, wave.open(file, "wb") as wav:
        wav.setparams((len(channels), 2, 16000, 0, "NONE", ""))
        wav.writeframes(np.column_stack(channels).astype("<i2").tobytes())
    return path


def write_wav(path, pcm):
    return write_channels(path, pcm_to_samples(pcm))


@pytest.fixture(scope="module")
def speech(example_audio):
    return read_pcm(example_audio / "medicine-1.flac")[: 9 * BYTES_PER_S]


@pytest.fixture(scope="module")
def phrase(speech):
    return speech[: 3 * BYTES_PER_S]


@pytest.fixture(scope="module")
def recognizer(vosk_model):
    return Recognizer(model=vosk_model)


@pytest.fixture(scope="module")
def expected_words(recognizer, phrase):
    return recognize_words(recognizer, phrase)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("stereo.mp3", "libmp3lame", {}),
        ("memo.m4a", "aac", {"rate": 44100}),
        ("call.webm", "libopus", {}),
        ("video.mp4", "aac", {"video_s": 1}),
        ("phone.wav", "pcm_mulaw", {"rate": 8000, "layout": "mono"}),
        ("24-bit.wav", "pcm_s24le", {"rate": 96000}),
        ("float.wav", "pcm_f32le", {"layout": "5.1"}),
    ],
)
def test_every_format_is_recognized_like_the_original(
    tmp_path, phrase, recognizer, expected_words, name, codec, options
):
    pcm = read_pcm(encode_audio(tmp_path / name, phrase, codec, **options))
    assert len(pcm) == pytest.approx(len(phrase), abs=0.1 * BYTES_PER_S)
    assert len(expected_words) >= 5
    assert len(set(expected_words) - set(recognize_words(recognizer, pcm))) <= 2


def test_delayed_audio_keeps_the_video_timeline(tmp_path, phrase):
    path = tmp_path / "late.mkv"
    encode_audio(path, phrase, "flac", 16000, "mono", video_s=1, get_delay_s=lambda time_s: 3)
    assert read_pcm(path) == bytes(3 * BYTES_PER_S) + phrase


@pytest.mark.parametrize(("channel_count", "speech_channel"), [(2, 1), (3, 2), (6, 3), (9, 8)])
def test_speech_on_any_channel_is_mixed_in(tmp_path, phrase, channel_count, speech_channel):
    samples = pcm_to_samples(phrase)
    channels = [samples * (index == speech_channel) for index in range(channel_count)]
    mixed = pcm_to_samples(read_pcm(write_channels(tmp_path / "a.wav", *channels)))
    np.testing.assert_allclose(mixed, samples / channel_count, atol=0.51)


def test_channels_of_opposite_polarity_do_not_cancel(tmp_path, phrase):
    samples = pcm_to_samples(phrase)
    assert read_pcm(write_channels(tmp_path / "a.wav", samples, -samples)) == phrase


def test_concatenated_mp3_files_may_differ_in_format_and_have_cover_art(tmp_path, phrase):
    first = encode_audio(tmp_path / "a.mp3", phrase, "libmp3lame")
    second = encode_audio(tmp_path / "b.mp3", phrase, "libmp3lame", 32000, "mono")
    tag = b"ID3\3\0\0\0\2\0\0" + random.Random(0).randbytes(2**15)
    pcm = read_pcm(first.read_bytes() + tag + second.read_bytes())
    assert len(pcm) == pytest.approx(2 * len(phrase), rel=0.1)


@pytest.mark.parametrize("name", ["audio.raw", "audio.wav", "audio"])
def test_headerless_pcm_requires_a_rate(tmp_path, speech, name):
    (tmp_path / name).write_bytes(speech)
    assert read_pcm(tmp_path / name, raw_rate=16000) == speech
    assert len(read_pcm(tmp_path / name, raw_rate=8000)) == 2 * len(speech)
    with pytest.raises(UndecodableAudioError, match="--rate"):
        read_pcm(tmp_path / name)


def test_header_overrides_raw_rate(tmp_path, phrase):
    assert read_pcm(write_wav(tmp_path / "a.wav", phrase), raw_rate=8000) == phrase


def test_wav_of_unknown_size_is_not_reported_as_truncated(tmp_path, phrase):
    data = bytearray(write_wav(tmp_path / "a.wav", phrase).read_bytes())
    data[4:8] = data[40:44] = b"\xff" * 4
    assert read_pcm(data) == phrase


@pytest.mark.parametrize("declared_bytes", [0, 6400])
def test_wav_with_an_outdated_header_is_read_completely(tmp_path, phrase, declared_bytes):
    header = write_wav(tmp_path / "a.wav", bytes(declared_bytes)).read_bytes()[:44]
    assert read_pcm(header + phrase) == phrase


@pytest.mark.parametrize(
    ("name", "codec", "video_s"),
    [
        ("a.wav", "pcm_s16le", 0),
        ("a.flac", "flac", 0),
        ("a.mp3", "libmp3lame", 0),
        ("a.webm", "libopus", 0),
        ("a.mkv", "flac", 9),
    ],
)
def test_truncated_file_yields_its_audio_and_then_raises(tmp_path, speech, name, codec, video_s):
    path = encode_audio(tmp_path / name, speech, codec, video_s=video_s)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    chunks = []
    with pytest.raises(TruncatedAudioError, match=name):
        chunks.extend(read_audio(path))
    assert sum(map(len, chunks)) == pytest.approx(len(speech) / 2, rel=0.3)


@pytest.mark.parametrize(
    ("name", "codec", "video_s"),
    [
        ("a.aac", "aac", 0),
        ("a.m4a", "aac", 0),
        ("a.mka", "libopus", 0),
        ("a.mkv", "flac", 9),
        ("a.mp3", "libmp3lame", 0),
        ("a.ogg", "libopus", 0),
        ("a.flac", "flac", 0),
        ("a.ts", "mp2", 9),
        ("a.avi", "mp2", 9),
    ],
)
def test_corrupt_middle_is_reported(tmp_path, speech, name, codec, video_s):
    data = encode_audio(tmp_path / name, speech, codec, layout="mono", video_s=video_s).read_bytes()
    assert len(read_pcm(data)) == pytest.approx(len(speech), abs=0.2 * BYTES_PER_S)
    third = len(data) // 3
    for filler in bytes(third), random.Random(0).randbytes(third):
        chunks = []
        with pytest.raises(TruncatedAudioError, match="corrupt"):
            chunks.extend(read_audio(data[:third] + filler + data[2 * third :]))
        assert sum(map(len, chunks)) > len(speech) / 5


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "pcm_s16le"), ("a.mov", "pcm_s16le")])
def test_paused_recording_is_not_reported_as_corrupt(tmp_path, phrase, name, codec):
    path = tmp_path / name
    encode_audio(path, phrase, codec, 16000, "mono", get_delay_s=lambda time_s: 5 * (time_s >= 1))
    assert read_pcm(path).endswith(phrase[BYTES_PER_S:])


@pytest.mark.parametrize("name", ["notes.txt", "notes.mp3", "notes.flac", "notes.m4a"])
@pytest.mark.parametrize("content", [b"", b"These are notes, not audio.\n" * 200], ids=len)
def test_non_audio_error_names_the_file(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UndecodableAudioError, match=name):
        read_pcm(tmp_path / name)


def test_playlist_cannot_read_another_file(tmp_path, phrase):
    write_wav(tmp_path / "other.wav", phrase)
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(UndecodableAudioError):
        read_pcm(tmp_path / "list.wav")


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.wav", "pcm_s16le"), ("a.mp3", "libmp3lame"), ("a.m4a", "aac"), ("a.webm", "libopus")],
)
def test_corrupt_header_yields_audio_or_a_user_error(tmp_path, phrase, name, codec):
    path = encode_audio(tmp_path / name, phrase[:16000], codec)
    original, rng, readable_count = path.read_bytes(), random.Random(0), 0
    for _ in range(40):
        data = bytearray(original)
        for _ in range(3):  # headers are at the start or at the end
            data[rng.choice([rng.randrange(120), -rng.randrange(900)])] = rng.randrange(256)
        path.write_bytes(data)
        with contextlib.suppress(AsradaptError):
            readable_count += bool(read_pcm(path))
    assert readable_count


def test_file_names_and_tags_need_not_be_unicode(tmp_path, phrase):
    path = write_wav(tmp_path / ("caf\udce9.wav" if sys.platform == "linux" else "a.wav"), phrase)
    data, tags = path.read_bytes(), b"LIST\x12\0\0\0INFOINAM\x06\0\0\0caf\xe9!\0"
    path.write_bytes(data[:36] + tags + data[36:])
    assert read_pcm(path) == phrase


def test_standard_input_is_read_with_a_header_or_a_rate(tmp_path, phrase, monkeypatch):
    def read_stdin(data, **options):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return read_pcm("-", **options)

    memo = encode_audio(tmp_path / "memo.m4a", phrase, "aac")
    assert read_stdin(memo.read_bytes()) == read_pcm(memo)
    assert read_stdin(phrase, raw_rate=16000) == phrase
    with pytest.raises(AsradaptError, match="standard input.*--rate"):
        read_stdin(phrase)


def test_bytes_and_file_objects_are_read_like_the_file(tmp_path, phrase):
    memo = encode_audio(tmp_path / "memo.m4a", phrase, "aac")
    with memo.open("rb") as file:
        assert read_pcm(file) == read_pcm(memo.read_bytes()) == read_pcm(memo)
        assert not file.closed
    assert read_pcm(io.BytesIO(phrase), raw_rate=16000) == phrase
    with pytest.raises(UndecodableAudioError, match="^upload: not audio"):
        read_pcm(b"plain text" * 99, name="upload")
    with memo.open() as file, pytest.raises(UndecodableAudioError, match='memo.m4a.*"rb"'):
        read_pcm(file)


@pytest.mark.parametrize(
    "convert",
    [
        lambda samples: samples,
        lambda samples: samples.astype(">i2"),
        lambda samples: samples.astype(np.int32) << 16,
        lambda samples: samples.astype(np.float32) / 32768,
        lambda samples: np.column_stack([samples, samples]) / 32768,
        lambda samples: np.stack([samples, samples]),
        lambda samples: samples[None],
    ],
)
def test_array_layouts_and_dtypes_give_the_same_pcm(phrase, convert):
    assert read_pcm(convert(pcm_to_samples(phrase)), raw_rate=16000) == phrase


def test_array_is_resampled_and_never_clipped(phrase):
    samples = pcm_to_samples(phrase).astype(np.float32)
    pcm = read_pcm(soxr.resample(samples, 16000, 44100), raw_rate=44100)
    assert np.corrcoef(pcm_to_samples(pcm), samples)[0, 1] > 0.99


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        (np.zeros(9), None, "sample rate"),
        (np.zeros(9), 16, "sample rate"),
        (np.zeros(0), 16000, "empty"),
        (np.zeros((2, 2, 9)), 16000, "shape"),
        (np.zeros(9, np.int64), 16000, "int64"),
        (np.array([0, np.nan]), 16000, "NaN"),
    ],
)
def test_invalid_array_error_names_the_cause(samples, rate, cause):
    with pytest.raises(AsradaptError, match=cause):
        read_pcm(samples, raw_rate=rate)


@pytest.mark.parametrize(
    ("tracks", "options", "expected_index"),
    [
        (["fre default", "eng"], {"lang": "en"}, 1),
        (["eng default", "fre"], {"lang": "fr-CA"}, 1),
        (["fre default", "eng"], {"lang": "en", "track": 1}, 0),
        (["fre", "ger default"], {"lang": "en"}, 1),
        (["fre default", "und"], {"lang": "en"}, 1),
        (["eng comment", "eng"], {"lang": "en"}, 1),
        (["eng default silent", "und"], {"lang": "en"}, 1),
        (["und silent", "und silent", "und"], {}, 2),
    ],
)
def test_track_selection(tmp_path, phrase, tracks, options, expected_index):
    path = tmp_path / "tracks.mkv"
    contents = [phrase[index * 6400 :][:BYTES_PER_S] for index in range(len(tracks))]
    with av.open(str(path), "w") as container:
        streams = [container.add_stream("pcm_s16le", rate=16000, layout="mono") for _ in tracks]
        for stream, (language, *flags) in zip(streams, map(str.split, tracks), strict=True):
            stream.metadata["language"] = language
            stream.disposition = sum(Disposition[f].value for f in flags if f != "silent")
        for stream, description, pcm in zip(streams, tracks, contents, strict=True):
            mux_pcm(container, stream, bytes(len(pcm)) if "silent" in description else pcm)
    assert read_pcm(path, **options) == contents[expected_index]
    with pytest.raises(UndecodableAudioError, match=r"no audio track 9.*1 \(.*2 \("):
        read_pcm(path, track=9)


def test_audio_is_identified_by_content_when_the_suffix_is_unknown(tmp_path, phrase):
    encode_audio(tmp_path / "broadcast.ts", phrase, "mp2")
    write_wav(tmp_path / "no suffix", phrase)
    (tmp_path / "source.ts").write_text("export const rate = 16000;\n" * 99)
    (tmp_path / "data.bin").write_bytes(random.Random(0).randbytes(2**16))
    (tmp_path / "empty.txt").touch()
    names = {path.name for path in tmp_path.iterdir() if is_audio_file(path)}
    assert names == {"broadcast.ts", "no suffix"}
