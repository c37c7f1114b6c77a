"""The proofreading page, in Chromium."""

import io
import shutil
from collections import deque
from itertools import batched, chain, repeat

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from transcript_builders import build_annotated_words, build_transcript
from word_builders import build_words

import asradapt
from asradapt.output.proofreading import format_html
from asradapt.output.transcript import Chapter
from asradapt.sound.mp3_encoder import tee_to_mp3
from asradapt.sound.pcm import BYTES_PER_S, SAMPLE_RATE
from asradapt.text.word import Word

CHROMIUM_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
# Records the peak level of what the page plays.
MONITOR_AUDIO = """async () => {
  const context = new AudioContext(), analyser = new AnalyserNode(context, {fftSize: 32768});
  context.createMediaElementSource(document.querySelector("audio")).connect(analyser);
  analyser.connect(context.destination);
  const samples = new Float32Array(analyser.fftSize);
  window.peak = 0;
  setInterval(() => {
    analyser.getFloatTimeDomainData(samples);
    window.peak = Math.max(window.peak, ...samples);
  }, 50);
}"""


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=CHROMIUM_FLAGS)


@pytest.fixture
def open_page(browser, tmp_path):
    """Open a transcript's page. A script error, a dialog or a request fails the test."""
    page, problems = browser.new_page(offline=True), []
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith("http") and problems.append(request))

    def open_transcript(transcript):
        (path := tmp_path / "page.html").write_text(format_html(transcript), "utf-8")
        page.goto(path.as_uri())
        return page

    yield open_transcript
    page.close()
    assert not problems


def encode_mp3(chunks):
    mp3 = io.BytesIO()
    deque(tee_to_mp3(chunks, mp3), maxlen=0)
    return mp3.getvalue()


def get_selected_text(page):
    return page.evaluate("getSelection().toString()")


def save_text(page):
    with page.expect_download() as download:
        page.keyboard.press("Control+s")
    return download.value.suggested_filename, download.value.path().read_text("utf-8")


def play_word(page, text):
    """Click a word, and return the time at which playback stopped."""
    page.locator("audio").evaluate(
        "audio => { window.stopped = new Promise(resolve => audio.onpause = resolve) }"
    )
    page.get_by_text(text, exact=True).click()
    page.evaluate("window.stopped.then(() => null)")
    return page.locator("audio").evaluate("audio => audio.currentTime")


def test_keys_visit_marked_words_and_edits_train_a_profile(open_page, tmp_path, speech):
    page = open_page(build_transcript(build_annotated_words(), mp3=encode_mp3([speech])))
    visited = []
    for key in ["Tab"] * 4 + ["Shift+Tab"]:
        page.keyboard.press(key)
        visited.append(get_selected_text(page))
    assert visited == ["Ceftriaxone", "given", "atrial fibrillation.", "well", visited[2]]
    assert page.inner_text("#status") == "3 of 4. Without the profile: a trial relation"

    page.keyboard.press("Alt+u")
    page.keyboard.press("Tab")
    page.click("#revert")  # removes the inserted word
    page.get_by_text("given").click()
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Alt+u")
    assert page.inner_text("main p").startswith("Safe try axon was")
    page.keyboard.press("Control+z")
    page.keyboard.press("Tab")
    page.keyboard.type("reconstituted")
    file_name, text = save_text(page)
    assert file_name == "talk.corrected.txt"
    assert text == "Ceftriaxone was reconstituted for a trial relation. He is now.\n"

    (tmp_path / "notes.txt").write_text("The patient was seen in the clinic today.")
    (tmp_path / file_name).write_text(text, "utf-8")
    asradapt.train(tmp_path / "notes.txt", tmp_path / "profile")
    profile = asradapt.train(tmp_path / file_name, tmp_path / "profile", update=True).profile
    assert "reconstituted" in profile.general_arpa.read_text("utf-8")


def test_markup_in_any_field_stays_text(open_page):
    texts = [
        "</script><script>alert(1)</script>",
        'a"><img src=x onerror=alert(2)>',
        "<!--{{7*7}}&amp;</p></title>",
        "مرحبا😀",
    ]
    words = [Word(text, index, index + 1, 0.1, unbiased=text) for index, text in enumerate(texts)]
    chapters = (Chapter(0, 4, texts[0], ""),)
    transcript = build_transcript(words, source=texts[1], chapters=chapters)
    page = open_page(transcript)
    assert (page.title(), page.inner_text("h2")) == (texts[1], texts[0])
    assert page.locator("img, main script").count() == 0
    for text in texts:
        page.keyboard.press("Tab")
        assert page.inner_text("#status").endswith(text)
        page.keyboard.press("Alt+u")
    assert save_text(page)[1] == f"{transcript.text}\n"


def test_a_page_without_audio_plays_a_chosen_file(open_page, write_wav, speech, tmp_path):
    page = open_page(build_transcript(build_annotated_words()))
    page.set_input_files("#recording", write_wav(tmp_path / "talk.wav", speech))
    assert play_word(page, "atrial") >= 1.5


def test_a_click_plays_that_word_after_two_hours(open_page):
    tone = (10_000 * np.sin(np.arange(SAMPLE_RATE * 3 // 10) / 5)).astype("<i2").tobytes()
    silence = bytes(10 * BYTES_PER_S)
    mp3 = encode_mp3(chain(repeat(silence, 720), [tone, silence]))
    words = build_words("The meeting went on and on for a long time. <0.6> " * 2000)
    words = [word._replace(confidence=0.5) if word.text == "long" else word for word in words]
    final_words = [Word("Tone.", 7200.0, 7200.3)]
    transcript = build_transcript(*batched(words[:-10], 10, strict=True), final_words, mp3=mp3)
    page = open_page(transcript)
    page.keyboard.press("Shift+Tab")
    assert page.inner_text("#status") == "1999 of 1999. Confidence 50%"
    page.evaluate(MONITOR_AUDIO)
    page.wait_for_function("() => document.querySelector('audio').paused")
    assert page.evaluate("peak") == 0
    assert play_word(page, "Tone.") >= 7200.3
    assert page.evaluate("peak") == pytest.approx(10_000 / 2**15, rel=0.2)
    assert save_text(page)[1].split() == transcript.text.split()
