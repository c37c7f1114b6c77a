"""A SentencePiece vocabulary: token texts, words from tokens, and each language's tokens."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from asradapt.inference.hub import load_tokenizer

_CYRILLIC, _GREEK, _LATIN = "\u0400-\u04ff", "\u0370-\u03ff", "a-zA-Z\u00c0-\u024f"
# The letters of a language, where they are not `_LATIN`. English keeps those of its loanwords.
_ALPHABETS = {
    "en": "a-zA-Zàâçèéêëîïñôöüû",
    "fr": "a-zA-ZàâæçèéêëîïôœùûüÀÂÇÈÉÊÎÔŒ",
    "el": _GREEK + "a-zA-Z",
    **dict.fromkeys(("bg", "ru", "uk"), _CYRILLIC + "a-zA-Z"),
}


class SubwordVocabulary:
    """In `token_texts`, a token that starts a word starts with a space. Special tokens are ""."""

    def __init__(self, directory: Path) -> None:
        self._tokenizer = load_tokenizer(directory)
        token_ids = json.loads((directory / "tokenizer.json").read_bytes())["model"]["vocab"]
        self.token_texts = [
            "" if re.fullmatch("<.+>", token) else token.replace("▁", " ")
            for token in sorted(token_ids, key=token_ids.__getitem__)
        ]
        self.encode_word = lru_cache(50_000)(self._encode_word)

    def _encode_word(self, word: str) -> tuple[int, ...]:
        """Return the token ids of a written word, without the characters that have no token."""
        token_ids = self._tokenizer.encode(word, add_special_tokens=False).ids
        return tuple(token_id for token_id in token_ids if self.token_texts[token_id])

    def find_foreign_tokens(self, lang: str | None) -> NDArray[np.intp]:
        """Return the special tokens, and those with a letter that `lang` does not use."""
        letters = _ALPHABETS.get(lang, _LATIN) if lang else r"\w"
        foreign_letter = re.compile(rf"(?![{letters}])[^\W\d]")
        return np.flatnonzero([not t or bool(foreign_letter.search(t)) for t in self.token_texts])

    def split_words(self, token_ids: Sequence[int]) -> list[tuple[str, range]]:
        """Return each written word, with its punctuation, and the indices of its tokens."""
        texts = [self.token_texts[token_id] for token_id in token_ids]
        starts = [index for index, text in enumerate(texts) if not index or text.startswith(" ")]
        words: list[tuple[str, range]] = []
        for start, end in pairwise([*starts, len(texts)]):
            text = "".join(texts[start:end]).strip()
            if words and not any(map(str.isalnum, text)):  # "?" after a space, as in French
                previous, indices = words.pop()
                text, start = f"{previous} {text}".rstrip(), indices.start
            words.append((text, range(start, end)))
        return words
