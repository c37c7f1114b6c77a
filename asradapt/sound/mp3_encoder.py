"""Compressing audio for a web page, while it is being read for another purpose."""

import io
from collections.abc import Iterable, Iterator

from asradapt.sound.pcm import SAMPLE_RATE, pcm_to_samples

BIT_RATE = 32_000
# A constant bit rate and no header: browsers then seek by byte offset, which is exact. The Xing
# header's seek table has only 100 entries.
_MUXER_OPTIONS = {"write_xing": "0", "id3v2_version": "0"}
_CODEC_OPTIONS = {"b": str(BIT_RATE), "compression_level": "9"}  # 9 is the fastest


def tee_to_mp3(chunks: Iterable[bytes], destination: io.BytesIO) -> Iterator[bytes]:
    """Yield each of `chunks` (16 kHz mono PCM), and encode it into `destination`.

    `destination` is complete once `chunks` has ended or raised.
    """
    import av

    with av.open(destination, "w", "mp3", container_options=_MUXER_OPTIONS) as container:
        stream = container.add_stream("libmp3lame", SAMPLE_RATE, _CODEC_OPTIONS, layout="mono")
        assert isinstance(stream, av.AudioStream)
        sample_count = 0
        try:
            for chunk in filter(None, chunks):
                frame = av.AudioFrame.from_ndarray(pcm_to_samples(chunk)[None], "s16", "mono")
                frame.sample_rate, frame.pts = SAMPLE_RATE, sample_count
                sample_count += frame.samples
                container.mux(stream.encode(frame))
                yield chunk
        finally:
            if sample_count:
                container.mux(stream.encode(None))
