"""The session, engine selection and tuning, with a scripted engine whose results arrive late."""

import json
import shutil
import wave
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import asradapt
from asradapt import AsradaptError, Recognizer
from asradapt.adapt.hypotheses import Hypothesis
from asradapt.adapt.rescoring import FirstPass
from asradapt.engines import registry
from asradapt.engines.base import Decoder, Engine
from asradapt.errors import ModelUnavailableError
from asradapt.evaluation.grid_search import locate_errors
from asradapt.evaluation.wer import align_words
from asradapt.sound.pcm import BYTES_PER_S
from asradapt.text.word_alignment import distribute_time_span


class LateDecoder(Decoder):
    """Yields nothing before a flush. Each result states how many words the stream has seen."""

    def __init__(self, stream):
        self.stream, self.endpoints_s, self.duration_s = stream, [0.0], 0.0

    def accept_audio(self, pcm):
        self.duration_s += len(pcm) / BYTES_PER_S
        return iter(())

    def get_partial_text(self):
        return ""

    def mark_endpoint(self):
        self.endpoints_s.append(self.duration_s)
        return iter(())

    def flush_audio(self):
        while len(self.endpoints_s) > 1:
            noun = "court" if self.stream.weights.fusion > 1 else "coat"
            texts = [noun, "abcdefgh"[len(self.stream.recent_words) // 2]]
            words = distribute_time_span(texts, self.endpoints_s.pop(0), self.endpoints_s[0])
            yield [Hypothesis(tuple(words), 0.0)]


class LateEngine(Engine):
    name = "late"
    first_pass = FirstPass()
    uses_stream_context = True
    decoding_weight_grid = {"fusion": (0.5, 1.5, 2.0)}  # noqa: RUF012

    def __init__(self, options, profile):
        if options.model == "late-missing":
            raise ModelUnavailableError("no network.")

    def create_decoder(self, stream=None):
        return LateDecoder(stream)


def raise_model_unavailable(options, profile):
    raise ModelUnavailableError("no network.")


@pytest.fixture
def register_default(monkeypatch, vosk_model):
    """Return a function that makes the late engine the first default candidate."""
    monkeypatch.setenv("ASRADAPT_MODEL", str(vosk_model))

    def register(**changes):
        spec = registry.EngineSpec(
            name="late",
            display_name="Late",
            factory=f"{__name__}:LateEngine",
            is_default_candidate=True,
            accepts_model=lambda model: model.startswith("late"),
        )
        specs = {name: registry.ENGINE_SPECS[name] for name in ("vosk", "pocketsphinx")}
        monkeypatch.setattr(registry, "ENGINE_SPECS", {"late": replace(spec, **changes)} | specs)

    return register


@pytest.fixture
def manifest_path(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "wb") as wav:
        wav.setparams((1, 2, 16000, 0, "NONE", ""))
        wav.writeframes(bytes(BYTES_PER_S))
    records = [{"audio": "a.wav", "text": f"court {c}", "recording": "one"} for c in "abcdef"]
    path = tmp_path / "manifest.jsonl"
    path.write_text("\n".join(map(json.dumps, records)))
    return path


def test_late_results_reach_their_samples_and_see_the_updated_stream(
    register_default, manifest_path, example_profile
):
    register_default()
    evaluation = asradapt.evaluate(manifest_path, example_profile)
    assert evaluation.engine == "late"
    hypotheses = [comparison.adapted.words for comparison in evaluation.comparisons]
    assert hypotheses == [["coat", letter] for letter in "abcdef"]


def test_tune_fits_a_decoding_weight(register_default, manifest_path, example_profile, tmp_path):
    register_default()
    profile = shutil.copytree(example_profile, tmp_path / "profile")
    tuning = asradapt.tune(manifest_path, profile)
    assert (tuning.wer_before, tuning.wer_after, tuning.weights) == (0.5, 0, {"fusion": 1.5})
    assert Recognizer(profile).weights.fusion == 1.5
    assert not asradapt.tune(manifest_path, profile).stored


@given(*[st.lists(st.sampled_from("abc"), max_size=8)] * 2)
def test_located_errors_sum_to_the_edit_distance(reference, hypothesis):
    errors = locate_errors(reference, hypothesis)
    assert len(errors) == len(reference) + 1
    assert sum(errors) == align_words(reference, hypothesis).errors


def test_default_selection_follows_model_and_language(register_default, vosk_model, caplog):
    register_default()
    assert Recognizer().name == Recognizer(model="late-small").name == "late"
    assert Recognizer(model=vosk_model).name == "vosk"
    register_default(is_two_pass=True)
    assert Recognizer(single_pass=True).name == "vosk"
    register_default(languages=frozenset({"fr"}))
    assert Recognizer().name == "vosk"
    assert not caplog.text
    with pytest.raises(AsradaptError, match="Late does not support the language 'en'"):
        Recognizer(engine="late")


def test_unavailable_models_fall_through_with_one_warning(register_default, monkeypatch, caplog):
    register_default(factory=f"{__name__}:raise_model_unavailable")
    assert Recognizer().name == "vosk"
    monkeypatch.delenv("ASRADAPT_MODEL")
    assert Recognizer().name == "pocketsphinx"
    engines = [message.partition(",")[0] for message in caplog.messages]
    assert engines == ["Using Vosk", "Using PocketSphinx"]


@pytest.mark.parametrize("options", [{"model": "late-missing"}, {"engine": "late"}])
def test_explicit_engine_or_model_never_falls_back(register_default, options):
    register_default(factory=f"{__name__}:raise_model_unavailable")
    with pytest.raises(ModelUnavailableError, match="no network"):
        Recognizer(**options)
