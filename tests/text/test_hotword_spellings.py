import pytest
from word_builders import build_engine_words, build_words, join_text

from asradapt.text.forms import WrittenForms
from asradapt.text.hotwords import verbalize_hotword
from asradapt.text.word_list import Hotword
from asradapt.text.written import write_words

SPOKEN_FORMS = {
    "AT&T": "a t and t",
    "HbA1c": "hba one c",
    "β-blocker": "beta blocker",
    "TNF-α": "tnf alpha",
    "C++": "c plus plus",
    ".NET": "dot net",
    "A*": "a star",
    "WHO": "w h o",
    "Will": "will",
    "max_connections": "max connections",
}
FORMS = WrittenForms.empty("en").merge_hotwords(
    [Hotword(written, tuple(spoken.split())) for written, spoken in SPOKEN_FORMS.items()]
)


def write_text(spoken, forms=FORMS):
    return join_text(write_words(build_words(spoken), forms, "en"))


@pytest.mark.parametrize(("written", "spoken"), SPOKEN_FORMS.items())
def test_spoken_form_covers_the_whole_entry(written, spoken):
    assert verbalize_hotword(written, "en") == tuple(spoken.split())


def test_entries_are_written_as_listed():
    spoken = "a t and t or at and t or h b a one c or t n f alpha or beta blocker or dot net"
    assert write_text(spoken) == "AT&T or AT&T or HbA1c or TNF-α or β-blocker or .NET"
    words = build_engine_words("Beta-blocker, HBA1C and C plus plus.")
    assert join_text(write_words(words, FORMS, "en")) == "β-blocker, HbA1c and C++."


def test_entries_do_not_replace_ordinary_words():
    spoken = "who will net a calcium channel blocker"
    assert write_text(spoken) == spoken


def test_partial_spoken_forms_of_a_format_1_profile_are_repaired():
    saved = {"lang": "en", "forms": {"blocker": "β-blocker"}, "ordinary_uses": []}
    forms = WrittenForms.from_json(saved).merge_hotwords([Hotword(".NET", ("net",))])
    assert write_text("net blocker beta blocker dot net", forms) == "net blocker β-blocker .NET"


def test_spelling_does_not_split_a_number():
    forms = WrittenForms.empty("en").merge_hotwords([Hotword("Tier 2", ("tier", "two"))])
    assert write_text("tier two or tier two hundred", forms) == "Tier 2 or tier 200"


def test_acronym_replaces_its_homophone_in_the_contexts_of_the_documents():
    document = "We report GAAP earnings and non-GAAP margins. We close the gap in sales. " * 5
    forms = WrittenForms.from_json(WrittenForms.learn([document], "en").to_json())
    words = write_words(build_words("our gap earnings close the gap"), forms, "en")
    assert join_text(words) == "our GAAP earnings close the gap"
    assert [word.unbiased for word in words] == [None, "gap", None, None, None, None]
    words = write_words(build_engine_words("It is non-Gap, a wide gap."), forms, "en")
    assert join_text(words) == "It is non-GAAP, a wide gap."
