"""Encoding a speech segment and decoding it greedily, with recovery of dropped speech."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from asradapt.decoding.transducer import Emission, search_greedy
from asradapt.engines.parakeet.features import MIN_SAMPLES
from asradapt.engines.parakeet.model import FRAME_S, ParakeetModel, SegmentScorer
from asradapt.sound import vad
from asradapt.sound.endpointing import SpeechSegment
from asradapt.sound.pcm import SAMPLE_RATE, pcm_to_samples

FRAME_SAMPLES = round(FRAME_S * SAMPLE_RATE)
# Digital silence distorts the per-segment feature normalization, and can make the output empty.
# Some is kept, because after an abrupt start the model tends to append a word.
MAX_DIGITAL_SILENCE_SAMPLES = SAMPLE_RATE * 3 // 10
MIN_DROPPED_SPEECH_S = 0.7  # speech without tokens for this long is encoded again
_TOKEN_REACH_FRAMES = 4  # a token accounts for the audio this long after its emission
_RETRY_MARGIN_FRAMES = 4  # around the speech: a token can be emitted before its audio starts
SILENCE_LEVEL_RATIO, MAX_UNSPOKEN_LOG_PROB = 0.01, -0.3  # 40 dB below the loudest frame
# If that fails too, blank is penalized there. Noise then gives tokens too, but improbable ones.
BLANK_PENALTY = 4.0
MIN_FORCED_TOKENS, MIN_FORCED_MEAN_LOG_PROB = 4, -1.0


class EncodedSegment(NamedTuple):
    start_s: float
    end_s: float
    scorer: SegmentScorer
    greedy: list[Emission]


def encode_segment(model: ParakeetModel, segment: SpeechSegment) -> EncodedSegment:
    """The model sometimes emits nothing for a sentence that it transcribes when given alone."""
    samples = pcm_to_samples(segment.pcm)
    is_audible = np.abs(samples.astype(np.int32)) > 1
    start = max(0, int(is_audible.argmax()) - MAX_DIGITAL_SILENCE_SAMPLES)
    end = len(samples) - max(0, int(is_audible[::-1].argmax()) - MAX_DIGITAL_SILENCE_SAMPLES)
    samples = np.pad(samples[start:end], (0, max(0, MIN_SAMPLES - (end - start))))
    frames = model.encode_audio(samples)
    scorer = SegmentScorer(model, frames)
    greedy = search_greedy(scorer)
    for first, last in list(_find_dropped_speech(samples, greedy, len(frames))):
        gap_frames = model.encode_audio(samples[first * FRAME_SAMPLES : last * FRAME_SAMPLES])
        if recovered := _decode_gap(model, gap_frames):
            frames[first : first + len(gap_frames)] = gap_frames
            greedy = _insert_emissions(model, greedy, recovered, first)
    greedy = _remove_unspoken_tail(model, samples, greedy)
    start_s, end_s = (segment.start_s + index / SAMPLE_RATE for index in (start, end))
    return EncodedSegment(start_s, end_s, scorer, greedy)


def _remove_unspoken_tail(
    model: ParakeetModel, samples: NDArray[np.int16], greedy: list[Emission]
) -> list[Emission]:
    """Where speech breaks off, the model may go on to guess words in the silence that follows."""
    frames = np.pad(samples, (0, -len(samples) % FRAME_SAMPLES)).reshape(-1, FRAME_SAMPLES)
    levels = frames.std(axis=1)
    last_audible_frame = np.flatnonzero(levels >= SILENCE_LEVEL_RATIO * levels.max())[-1]
    for index, (token_id, frame, _, log_prob) in enumerate(greedy):
        starts_word = model.vocabulary.token_texts[token_id].startswith(" ")
        if frame > last_audible_frame and starts_word and log_prob < MAX_UNSPOKEN_LOG_PROB:
            return greedy[:index]
    return greedy


def _decode_gap(model: ParakeetModel, frames: NDArray[np.float32]) -> list[Emission]:
    scorer = SegmentScorer(model, frames)
    emissions = search_greedy(scorer)
    if not emissions:
        forced = search_greedy(scorer, initial_blank_penalty=BLANK_PENALTY)
        log_probs = [emission.log_prob for emission in forced]
        if len(forced) >= MIN_FORCED_TOKENS and np.mean(log_probs) > MIN_FORCED_MEAN_LOG_PROB:
            emissions = forced
    scorer.root.clear_descendants()
    return emissions


def _insert_emissions(
    model: ParakeetModel, greedy: list[Emission], recovered: list[Emission], offset: int
) -> list[Emission]:
    """Tokens after the gap that continue a word, such as its period, move to before the gap."""
    index = sum(emission.frame < offset for emission in greedy)
    before, after = greedy[:index], greedy[index:]
    while before and after and not model.vocabulary.token_texts[after[0].token_id].startswith(" "):
        before.append(after.pop(0)._replace(frame=offset))
    return [*before, *(item._replace(frame=item.frame + offset) for item in recovered), *after]


def _find_dropped_speech(
    samples: NDArray[np.int16], greedy: list[Emission], frame_count: int
) -> Iterator[tuple[int, int]]:
    """Yield the frame ranges that hold speech but no tokens."""
    starts = [0, *(emission.frame + _TOKEN_REACH_FRAMES for emission in greedy)]
    ends = [*(emission.frame for emission in greedy), frame_count]
    for start, end in zip(starts, ends, strict=True):
        min_speech_s = MIN_DROPPED_SPEECH_S if greedy else 2 * FRAME_S
        if (end - start) * FRAME_S < min_speech_s:
            continue
        gap = samples[start * FRAME_SAMPLES : end * FRAME_SAMPLES]
        vad_frames = gap[: len(gap) - len(gap) % vad.FRAME_SAMPLES].reshape(-1, vad.FRAME_SAMPLES)
        probs = vad.VoiceActivityDetector().score_frames(vad_frames)
        speech = np.flatnonzero(probs >= vad.SPEECH_PROB)
        if len(speech) * vad.FRAME_S >= min_speech_s:
            first, last = (speech[[0, -1]] * vad.FRAME_S / FRAME_S).astype(int).tolist()
            margin = _RETRY_MARGIN_FRAMES
            yield start + max(0, first - margin), min(end, start + last + 1 + margin)
