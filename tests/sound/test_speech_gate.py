import pytest

from asradapt.sound.endpointing import EndpointConfig
from asradapt.sound.files import read_audio
from asradapt.sound.pcm import BYTES_PER_S
from asradapt.sound.speech_gate import SpeechGate


@pytest.mark.parametrize("hangover_s", [0, 2])
@pytest.mark.parametrize("chunk_bytes", [1001, 10**7])
def test_gate_passes_speech_at_its_stream_offset(example_audio, hangover_s, chunk_bytes):
    speech, silence = b"".join(read_audio(example_audio / "law-1.flac")), bytes(6 * BYTES_PER_S)
    pcm = silence + speech + silence + speech
    gate = SpeechGate(EndpointConfig.for_live_audio(pause_s=1.0), hangover_s)
    chunks = [
        audio
        for offset in range(0, len(pcm), chunk_bytes)
        for audio in gate.accept_audio(pcm[offset : offset + chunk_bytes])
    ]
    chunks += gate.flush_audio()

    assert all(pcm.startswith(audio.pcm, audio.start_byte) for audio in chunks)
    assert sum(audio.is_final for audio in chunks) == 2 and chunks[-1].is_final
    output = b"".join(audio.pcm for audio in chunks)
    assert output.count(speech[BYTES_PER_S // 4 : -BYTES_PER_S // 4]) == 2
    assert (len(output) - 2 * len(speech)) / BYTES_PER_S == pytest.approx(hangover_s + 1, abs=1)
    assert gate.has_speech(6, 7) and not gate.has_speech(0, 5)
