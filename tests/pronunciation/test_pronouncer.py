import numpy as np
import pytest

from asradapt.pronunciation.g2p import G2pModel, UnsupportedScriptError
from asradapt.pronunciation.lexicon import Lexicon


def test_g2p_learns_the_rules_of_another_script():
    """Russian letters, in which one letter is silent, one has two phones, and one varies."""
    random = np.random.default_rng(0)
    phone_rules = {"а": (1,), "о": (2,), "т": (3,), "м": (4,), "я": (5, 1), "ь": ()}

    def apply_rules(word):
        chunks = (
            phone_rules.get(letter, (6,) if word[index + 1 : index + 2] == "о" else (7,))
            for index, letter in enumerate(word)
        )
        return sum(chunks, ())

    words = sorted({"м" + "".join(random.choice([*phone_rules, "к"], 6)) for _ in range(1500)})
    held_out, training_words = words[::10], [word for index, word in enumerate(words) if index % 10]
    model = G2pModel.train(
        Lexicon.from_entries((word, apply_rules(word)) for word in training_words)
    )
    is_correct = [
        variants[0].phones == apply_rules(w)
        for w, variants in zip(held_out, model.predict_pronunciations(held_out), strict=True)
    ]
    assert np.mean(is_correct) > 0.95
    assert model.predict_pronunciations(["latin", ""]) == [[], []]


def test_logographic_script_is_rejected():
    entries = [(chr(0x4E00 + number), (1, 2, 3)) for number in range(500)]
    with pytest.raises(UnsupportedScriptError, match="not alphabetic"):
        G2pModel.train(Lexicon.from_entries(entries))


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("NVDA", "n v d a"),
        ("CPUs", "c p use"),
        ("XMLHttpRequest", "x m l h t t p request"),
        ("PageMaker", "page maker"),
        ("fieldmouse", "field mouse"),
        ("flöör", "floor"),
    ],
)
def test_pronunciation_variants_include_expected(pronouncer, written, expected):
    assert set(pronouncer.pronounce_phrase(expected.split())) & set(
        pronouncer.pronounce_word(written)
    )


def test_possessive_suffix_depends_on_final_phone(pronouncer):
    for word, plural in ("cat's", "cats"), ("dog's", "dogs"), ("bus's", "buses"):
        assert set(pronouncer.pronounce_phrase([plural])) & set(pronouncer.pronounce_word(word))
