import pytest
from document_samples import make_docx, read_texts, write_file
from hypothesis import given
from hypothesis import strategies as st

SPEECH = ["We drain the boiler", "on Friday at 9:30.", "Is the permit signed?"]


def make_srt(*payloads):
    return "".join(
        f"{index + 1}\n00:00:{index:02},000 --> 00:00:{index + 1:02},000\n{payload}\n\n"
        for index, payload in enumerate(payloads)
    )


def read_words(path):
    return " ".join(read_texts(path)).split()


EXPORTS = {
    "zoom.vtt": "WEBVTT\n\n" + make_srt("Mira Oduya: {0}", "Mira Oduya: {1}", "Jon (he/him): {2}"),
    "colored.vtt": make_srt("\x1b[32mMira Oduya: {0}\x1b[0m", "Jon: {1}", "Jon: {2}"),
    "zoom-device.vtt": make_srt("mira's iPhone: {0}", "mira's iPhone: {1}", "Oduya, Jon: {2}"),
    "zoom-captions.txt": "[Mira Oduya] 10:02:15\n{0}\n\n[Mira Oduya] 10:02:19\n{1}\n\n"
    "[jon] 10:02:25\n{2}\n",
    "zoom-chat.txt": "10:02:15 From Mira Oduya to Everyone:\n\t{0} {1}\n10:03:00\tFrom Jon : {2}\n",
    "teams.vtt": "WEBVTT\n\n3f1c-9a/12-0\n00:00:01.000 --> 00:00:02.000\n<v Mira Oduya>{0}\n{1}</v>"
    "\n\n3f1c-9a/13-0\n00:00:03.000 --> 00:00:04.000\n<v Jon>{2}</v>\n",
    "teams-old.txt": "0:0:0.0 --> 0:0:3.120\nMira Oduya\n{0} {1}\n0:0:4.0 --> 0:0:5.9\nJon\n{2}\n",
    "teams.txt": "Plant review-Meeting Recording\nMarch 4, 2025, 3:00PM\n12m 5s\n\n"
    "Mira Oduya started transcription\n\nMira Oduya   0:03\n{0}\n{1}\n\nJon Ek   1:02:09\n{2}\n\n"
    "Mira Oduya stopped transcription\n",
    "otter.txt": "SUMMARY KEYWORDS\nboiler, permit\n\nSPEAKERS\nMira Oduya, Speaker 2\n\n"
    "Mira Oduya  0:00  \n{0} {1}\n\nSpeaker 2  0:09  \n{2}\n\nTranscribed by https://otter.ai\n",
    "youtube.txt": "0:00\n{0}\n0:02\n[Music]\n0:04\n{1}\n0:08\n{2}\n",
    "youtube-inline.txt": "0:00 {0}\n0:04 {1}\n0:08 {2}\n",
    "youtube.vtt": "WEBVTT\nKind: captions\n\n00:00.000 --> 00:02.000 align:start position:0%\n \n"
    "{0}\n\n00:02.000 --> 00:02.010\n{0}\n \n\n00:02.010 --> 00:04.000\n{0}\n<00:02.500><c>{1}</c>"
    "\n\n00:04.000 --> 00:04.010\n{1}\n \n\n00:04.010 --> 00:06.000\n{1}\n{2}\n",
    "youtube.sbv": "0:00:00.000,0:00:02.000\n>> MIRA: {0}\n{1}\n\n0:00:02.000,0:00:04.000\n{2}\n",
    "whisper.txt": "[00:00.000 --> 00:04.200]  {0}\n[00:04.200 --> 00:07.900]  {1} {2}\n",
    "bracketed.txt": "[00:00:03] Mira: {0} {1}\n[00:00:09] Jon: {2}\n",
    "parenthesized.txt": "Mira Oduya (00:03):\n{0} {1}\n\nJon (00:09): {2}\n",
    "meet.txt": "00:00:00\n\nMira Oduya: {0} {1}\nJon Ek: {2}\n",
    "subtitles.txt": make_srt("{0}", "{1}", "{2}"),
    "blank-first-line.srt": make_srt("\n{0}", "{1}\n\n{2}"),
    "no-blank-lines.srt": make_srt("{0}", "{1}", "{2}").replace("\n\n", "\n"),
    "double-spaced.srt": make_srt("{0}", "{1}", "{2}").replace("\n", "\n\n"),
    "short-arrow.srt": make_srt("{0}", "{1}", "{2}").replace("-->", "->"),
    "cr-cr-lf.srt": make_srt("{0}", "{1}", "{2}").replace("\n", "\r\r\n"),
    "growing.srt": make_srt("We", "We drain", "{0}", "{0}\non Friday", "{0}\n{1}", "{1}\n{2}"),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_export_gives_the_speech_once(tmp_path, name):
    path = write_file(tmp_path / name, EXPORTS[name].format(*SPEECH))
    assert read_words(path) == " ".join(SPEECH).split()


@pytest.mark.parametrize("name", ["teams.txt", "teams-old.txt", "otter.txt"])
def test_export_saved_as_a_word_file_gives_the_speech_once(tmp_path, name):
    body = "".join(
        f'<w:p><w:r><w:t xml:space="preserve">{line}</w:t></w:r></w:p>'
        for line in EXPORTS[name].format(*SPEECH).splitlines()
    )
    assert read_words(write_file(tmp_path / "a.docx", make_docx(body))) == " ".join(SPEECH).split()


@given(line_count=st.integers(1, 12), window=st.integers(1, 4))
def test_roll_up_captions_give_each_line_once(tmp_path_factory, line_count, window):
    lines = [f"this is line {index} now" for index in range(line_count)]
    cues = ["\n".join(lines[max(0, end - window) : end]) for end in range(1, line_count + 1)]
    path = write_file(tmp_path_factory.getbasetemp() / "roll-up.srt", make_srt(*cues))
    assert read_texts(path) == ["\n".join(lines)]


@pytest.mark.parametrize(
    "payloads",
    [
        ["Keep potassium <5 and sodium >135.", "Then a <b or c."],
        ["No.", "No.", "No. Never."],
        ["Remember: wash first.", "The rule is this: dry it.", "Then leave."],
        ["The answer is", "42", "-5 degrees"],
        ["ذهب الولد\nإلى المدرسة", "في الصباح\nمع أخيه"],
    ],
)
def test_speech_that_resembles_markup_is_kept(tmp_path, payloads):
    path = write_file(tmp_path / "a.srt", make_srt(*payloads))
    assert read_words(path) == " ".join(payloads).split()


@pytest.mark.parametrize(
    "text",
    [
        "Agenda\n9:00 Welcome\n9:30 Budget\n10:15 Coffee\n",
        "9:00 -> 9:30 Welcome\n9:30 -> 10:15 Budget\n",
        "John 3:16\nA verse.\nJohn 3:17\nThe next verse.\n",
        "Assessment: stable.\nPlan: discharge at 10:30.\nAssessment: better.\n",
        "Lap times\nAnn  0:59\nBo  1:02\nCy  1:10\n",
        "The job ran long.\nIt began at\n00:00:05\nand failed.\n",
    ],
)
def test_prose_with_times_is_unchanged(tmp_path, text):
    assert read_texts(write_file(tmp_path / "a.txt", text)) == [text]


def test_prose_before_a_transcript_is_kept(tmp_path):
    text = "Weekly call\n\nWe agreed to wait.\n\nAnn  0:03\nHello.\n\nBo  0:09\nGoodbye.\n"
    assert read_texts(write_file(tmp_path / "a.txt", text)) == [
        "We agreed to wait.\nHello.\nGoodbye."
    ]
