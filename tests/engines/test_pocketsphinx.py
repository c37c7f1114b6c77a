import numpy as np
import pocketsphinx
import pytest

from asradapt import Profile
from asradapt.engines.options import RecognizerOptions
from asradapt.engines.pocketsphinx import PocketSphinxEngine
from asradapt.graph import pocketsphinx_model
from asradapt.sound.files import read_audio


@pytest.fixture(scope="module")
def profile(example_profile):
    return Profile.load(example_profile)


@pytest.fixture(scope="module")
def speech(example_audio):
    """The first words of: Adjusted EBITDA beat the forecast, but higher capex ..."""
    return b"".join(read_audio(example_audio / "finance-1.flac"))[:112_000]


def get_texts(hypothesis):
    return [word.text for word in hypothesis.words]


def test_binary_lm_scores_match_pocketsphinx(profile):
    model = pocketsphinx_model.prepare_sphinx(profile.get_user_language()).baseline_lm
    reference_lm = pocketsphinx.NGramModel.readfile(str(pocketsphinx_model.BASELINE_LM))
    trigrams = model.get_ngrams(3)[::20_000]
    for rows in trigrams, np.column_stack([trigrams[:-1, :2], trigrams[1:, 2]]):
        expected = [reference_lm.prob([model.words[word] for word in row[::-1]]) for row in rows]
        scores = model.log10_probs(rows)
        assert scores == pytest.approx(
            np.array(expected) * pocketsphinx_model.LOG10_PER_UNIT, abs=1e-3
        )


def test_oov_words_are_recognized_and_utterances_end_at_silence(profile, speech):
    decoder = PocketSphinxEngine(RecognizerOptions(), profile).create_decoder()
    pcm = speech + bytes(64_000) + speech
    chunks = (pcm[start : start + 4001] for start in range(0, len(pcm), 4001))
    first, second = [
        *(nbest for chunk in chunks for nbest in decoder.accept_audio(chunk)),
        *decoder.flush_audio(),
    ]
    assert get_texts(first[0])[:2] == get_texts(second[0])[:2] == ["adjusted", "ebitda"]
    assert second[0].words[1].start_s - first[0].words[1].start_s == pytest.approx(5.5, abs=0.1)
    assert len({tuple(get_texts(hypothesis)) for hypothesis in first}) == len(first) > 5
    assert all(-30 < hypothesis.score <= 0 for hypothesis in first)
    for hypothesis in first:
        times = [time_s for word in hypothesis.words for time_s in (word.start_s, word.end_s)]
        assert np.diff(times).min() > -1e-6


def test_baseline_engine_gives_partial_results_and_no_text_for_silence(speech):
    decoder = PocketSphinxEngine(RecognizerOptions(live=True), None).create_decoder()
    assert not list(decoder.accept_audio(bytes(32_000)))
    assert [get_texts(nbest[0]) for nbest in decoder.flush_audio()] == [[]]
    assert not list(decoder.accept_audio(speech))
    assert "forecast" in decoder.get_partial_text()
    [[best]] = decoder.flush_audio()
    assert "ebitda" not in get_texts(best) and best.words[0].start_s > 1
    assert decoder.get_partial_text() == ""
