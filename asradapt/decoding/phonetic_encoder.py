"""English pronunciations as strings whose edit distance approximates phonetic distance."""

import json
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import islice, product
from pathlib import Path

from asradapt.graph.adaptation import load_pronouncer
from asradapt.graph.pocketsphinx_model import BASELINE_DICTIONARY, read_dictionary
from asradapt.pronunciation.lexicon import Lexicon
from asradapt.system.cache import fingerprint_files, get_or_build_entry

MAX_WORD_VARIANTS, MAX_PHRASE_VARIANTS = 3, 2
_PHONE_CLASSES = (
    "AA AE AH AO AW AY EH EY IH IY OW OY UH UW,P B,T D,K G,F V TH DH,S Z,SH ZH CH JH,M N NG"
)
_LAX_VOWELS = ("AA", "AE", "EH", "IH", "UH")  # G2P cannot tell these from a schwa without stress


def _encode_phones(phone_names: list[str]) -> dict[str, str]:
    """Encode a phone as its class and itself, so that phones of one class are one edit apart."""
    characters = {name: chr(ord("0") + index) for index, name in enumerate(phone_names)}
    groups = [group.split() for group in _PHONE_CLASSES.split(",")]
    classes = characters | {name: characters[group[0]] for group in groups for name in group}
    codes = {name: chr(ord(classes[name]) + 128) + characters[name] for name in phone_names}
    codes["ER"] = codes["AH"] + codes["R"]
    return codes


def _save_dictionary(directory: Path) -> None:
    lexicon, phone_names = read_dictionary(BASELINE_DICTIONARY)
    lexicon.save(directory / "lexicon.npz")
    (directory / "phones.json").write_text(json.dumps(phone_names), "utf-8")


class PhoneticEncoder:
    """Uses PocketSphinx's dictionary, and a G2P model trained on it for other words."""

    def __init__(self) -> None:
        self.fingerprint = fingerprint_files([BASELINE_DICTIONARY])
        directory = get_or_build_entry("dictionary", self.fingerprint, _save_dictionary)
        self.lexicon = Lexicon.load(directory / "lexicon.npz")
        self._pronouncer = load_pronouncer(self.lexicon, self.fingerprint)
        codes = _encode_phones(json.loads((directory / "phones.json").read_bytes()))
        self._phone_codes = list(codes.values())
        self._vowel_reduction = str.maketrans({codes[v][1]: codes["AH"][1] for v in _LAX_VOWELS})
        self._get_word_codes = lru_cache(100_000)(self._encode_word)

    def prefetch_words(self, texts: Iterable[str]) -> None:
        """Run G2P on all words of `texts` in one batch, which is faster than one at a time."""
        self._pronouncer.prefetch_predictions({word for text in texts for word in text.split()})

    def encode_text(self, text: str) -> list[str]:
        """Return the codes of the most probable pronunciations. Capitals mark acronyms."""
        limit = MAX_PHRASE_VARIANTS if " " in text else MAX_WORD_VARIANTS
        return self._list_variants(text, limit)

    def is_homophone(self, first: str, second: str) -> bool:
        """Whether the texts share a pronunciation, up to lax vowels where G2P had to predict."""
        is_predicted = not all(word in self.lexicon for word in f"{first} {second}".split())
        reduction = self._vowel_reduction if is_predicted else {}
        first_codes, second_codes = (
            {code.translate(reduction) for code in self._list_variants(text, MAX_WORD_VARIANTS**3)}
            for text in (first, second)
        )
        return not first_codes.isdisjoint(second_codes)

    def _list_variants(self, text: str, limit: int) -> list[str]:
        variants = islice(product(*map(self._get_word_codes, text.split())), limit)
        return list(filter(None, map("".join, variants)))

    def _encode_word(self, word: str) -> list[str]:
        variants = self._pronouncer.pronounce_word(word)[:MAX_WORD_VARIANTS]
        return ["".join(self._phone_codes[phone] for phone in phones) for phones in variants]


@cache
def load_phonetic_encoder() -> PhoneticEncoder:
    return PhoneticEncoder()
