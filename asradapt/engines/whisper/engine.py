"""The Whisper engine. A profile acts by shallow fusion and spelling correction, not by a prompt."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from asradapt.adapt.hypotheses import Hypothesis, NBest
from asradapt.adapt.rescoring import FirstPass, Weights
from asradapt.adapt.stream import Stream
from asradapt.decoding.edit_verification import verify_edits
from asradapt.decoding.shallow_fusion import ShallowFusion
from asradapt.decoding.spelling_correction import SpellingCorrector, apply_corrections
from asradapt.decoding.subword_lm import SubwordVocabulary
from asradapt.decoding.word_timing import split_nbest_by_sentence, to_spoken_words
from asradapt.engines.base import Decoder, Engine
from asradapt.engines.options import RecognizerOptions
from asradapt.engines.whisper.alignment import align_written_words
from asradapt.engines.whisper.beam_search import run_beam_search
from asradapt.engines.whisper.model import WINDOW_S, WhisperModel
from asradapt.engines.whisper.speech_activity import SpeechActivity
from asradapt.engines.whisper.teacher_forcing import TeacherForcedScorer
from asradapt.profile.store import Profile
from asradapt.sound.chunking import find_min_energy_offset
from asradapt.sound.endpointing import EndpointConfig, EndpointRule, SpeechSegment, SpeechSegmenter
from asradapt.sound.pcm import BYTES_PER_S, SAMPLE_BYTES, SAMPLE_RATE, pcm_to_samples

# Shallow fusion has applied the profile already, so rescoring with the mixture has weight 0.
WEIGHTS = Weights(first_pass=0, mixture=0, word=0, sharpness=1, neural=0.3, neural_discount=0)
# Encoding a window costs the same however little of it is filled, so file segments are long.
_FILE_ENDPOINTING = EndpointConfig(
    (EndpointRule(0, 8.0), EndpointRule(22, 0.4)), min_split_s=20, max_duration_s=WINDOW_S - 0.1
)
_MIN_PROGRESS_S = 1.5
_MAX_TOKENS_PER_S = 15  # English needs about 4; scripts that take a token per byte need more
# A window is noise if both hold. These are the thresholds of Whisper's reference decoder.
_MAX_NO_SPEECH_PROB, _MIN_MEAN_LOG_PROB = 0.6, -1.0


def create_engine(options: RecognizerOptions, profile: Profile | None) -> WhisperEngine:
    return WhisperEngine(options, profile)


class WhisperEngine(Engine):
    name = "whisper"
    first_pass = FirstPass(weights=WEIGHTS, has_word_confidences=True)

    def __init__(self, options: RecognizerOptions, profile: Profile | None) -> None:
        self.lang = options.effective_lang
        self.model = model = WhisperModel(options.model, self.lang)
        self.endpointing = _FILE_ENDPOINTING
        if options.live:
            self.endpointing = EndpointConfig.for_live_audio(options.pause_s)
        self.uses_stream_context = profile is not None
        self.verifies_edits = profile is not None or options.uses_neural_lm
        self.fusion = self.spelling_corrector = None
        if profile:
            model_key = str(model.directory.resolve())
            vocabulary = SubwordVocabulary(
                model.tokenizer, model.end_token, profile.lang, model_key
            )
            self.fusion = ShallowFusion(vocabulary, profile)
        if profile and self.lang == "en":
            self.spelling_corrector = SpellingCorrector(
                profile, model.encode_words, model.max_tokens
            )

    def create_decoder(self, stream: Stream | None = None) -> WhisperDecoder:
        return WhisperDecoder(self, stream)


class WhisperDecoder(Decoder):
    """Decodes each speech segment when it ends, and yields an n-best list per sentence."""

    def __init__(self, engine: WhisperEngine, stream: Stream | None) -> None:
        self._engine = engine
        self._stream = stream
        self._segmenter = SpeechSegmenter(engine.endpointing)

    def accept_audio(self, pcm: bytes) -> Iterator[NBest]:
        return self._decode_segments(self._segmenter.accept_audio(pcm))

    def get_partial_text(self) -> str:
        """Always empty: Whisper decodes a whole window at once."""
        return ""

    def flush_audio(self) -> Iterator[NBest]:
        return self._decode_segments(self._segmenter.flush_audio())

    def _decode_segments(self, segments: list[SpeechSegment]) -> Iterator[NBest]:
        for segment in segments:
            samples, offset = pcm_to_samples(segment.pcm), 0
            while offset < len(samples):
                start_s = segment.start_s + offset / SAMPLE_RATE
                nbest_lists, sample_count = self._decode_window(samples[offset:], start_s)
                offset += sample_count
                yield from nbest_lists

    def _decode_window(self, samples: NDArray[np.int16], start_s: float) -> tuple[list[NBest], int]:
        """Return the window's sentences, and the number of its samples that they cover."""
        engine, model, stream = self._engine, self._engine.model, self._stream
        duration_s, sample_count = len(samples) / SAMPLE_RATE, len(samples)
        compute_bonuses = None
        if engine.fusion:
            context = (stream.topic_probabilities, stream.recent_words) if stream else ({}, [])
            compute_bonuses = engine.fusion.create_fusion_function(*context)
        encoder_outputs = model.encode_audio(samples)
        max_tokens = round(_MAX_TOKENS_PER_S * (duration_s + 1))
        beam, no_speech_prob = run_beam_search(model, encoder_outputs, max_tokens, compute_bonuses)
        unbiased_index = max(range(len(beam)), key=lambda index: beam[index].acoustic_score)
        mean_log_prob = beam[unbiased_index].acoustic_score / len(beam[unbiased_index].steps)
        if no_speech_prob > _MAX_NO_SPEECH_PROB and mean_log_prob < _MIN_MEAN_LOG_PROB:
            return [], sample_count
        nbest = [Hypothesis(align_written_words(model, h, duration_s), h.score) for h in beam]
        unbiased = nbest[unbiased_index].words

        activity = SpeechActivity(samples)
        if (word_count := activity.find_first_skip(nbest[0].words)) is not None:
            words = nbest[0].words[:word_count]
            if words and (end_s := words[-1].end_s) >= _MIN_PROGRESS_S:  # resume after `words`
                nbest, sample_count = (
                    [Hypothesis(words, nbest[0].score)],
                    round(end_s * SAMPLE_RATE),
                )
                unbiased = tuple(
                    word for word in unbiased if word.start_s + word.end_s <= 2 * end_s
                )
            elif (
                duration_s >= 2 * _MIN_PROGRESS_S
            ):  # a shorter window may be decoded from its start
                return self._decode_window(samples[: _find_split_index(samples)], start_s)

        if engine.spelling_corrector and stream and stream.mixture:
            create_scorer = partial(TeacherForcedScorer, model, encoder_outputs)
            corrections = engine.spelling_corrector.find_corrections(
                create_scorer, nbest[0].texts, stream.mixture
            )
            nbest = apply_corrections(nbest, corrections)

        nbest = [Hypothesis(to_spoken_words(h.words, engine.lang), h.score) for h in nbest]
        if engine.verifies_edits:  # in every hypothesis, because rescoring may select any
            unbiased = to_spoken_words(unbiased, engine.lang)
            nbest = [
                Hypothesis(verify_edits(unbiased, h.words, engine.lang), h.score) for h in nbest
            ]
        nbest_lists = [
            [
                _shift_word_times(hypothesis, speech_start_s, start_s)
                for hypothesis in sentence_nbest
            ]
            for sentence_nbest in split_nbest_by_sentence(nbest, engine.lang)
            if (speech_start_s := activity.find_speech_start_s(sentence_nbest[0].words)) is not None
        ]
        return nbest_lists, sample_count


def _find_split_index(samples: NDArray[np.int16]) -> int:
    """Return the index of the quietest moment in about the middle third of `samples`."""
    start, end = (part * len(samples) // (3 * SAMPLE_RATE) * BYTES_PER_S for part in (1, 2))
    return (start + find_min_energy_offset(samples.tobytes()[start:end])) // SAMPLE_BYTES


def _shift_word_times(hypothesis: Hypothesis, min_s: float, offset_s: float) -> Hypothesis:
    """Raise the word times to at least `min_s`, and then add `offset_s`."""
    words = (
        word._replace(
            start_s=offset_s + max(word.start_s, min_s), end_s=offset_s + max(word.end_s, min_s)
        )
        for word in hypothesis.words
    )
    return Hypothesis(tuple(words), hypothesis.score)
