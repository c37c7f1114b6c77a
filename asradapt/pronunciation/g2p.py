"""Grapheme-to-phoneme (G2P) conversion, trained on a recognizer's lexicon.

This is a joint-sequence model (Bisani and Ney 2008): an n-gram model over graphones, each a
grapheme paired with its phones. Words are decoded right to left, because a suffix predicts the
preceding vowels better than they predict the suffix.
"""

import json
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from asradapt.errors import AsradaptError
from asradapt.ngram.binary_format import load_binary_model, save_binary_model
from asradapt.ngram.corpus import Corpus
from asradapt.ngram.estimation import estimate_model
from asradapt.ngram.model import BOS, EOS, SPECIAL_WORDS, NgramModel
from asradapt.ngram.ragged import compute_offsets, expand_rows
from asradapt.pronunciation.g2p_alignment import align_graphemes
from asradapt.pronunciation.lexicon import Lexicon, Phones

ORDER = 6
MAX_LETTERS = 40  # in a word
MAX_ALPHABET = 200  # a larger inventory means a logographic script
MAX_PHONES = 250
MIN_GRAPHEME_FREQUENCY = 2e-5  # rarer graphemes come from other languages
MIN_GRAPHONE_FREQUENCY = 3e-4  # given the grapheme; rarer ones are alignment errors
MIN_PHONE_NAME_SCORE_RATIO = 0.2  # minimum for a fallback name, relative to the best name
BEAM_SIZE = 12
BEAM_LOG10 = 4.0
BATCH_SIZE = 2000
PHONE_NAME_SAMPLE_SIZE = 8000
FIRST_GRAPHONE_ID = len(SPECIAL_WORDS)
# Letters with no Unicode decomposition, for a lexicon that lacks them.
ASCII_TRANSLITERATIONS = {
    "æ": "ae",
    "œ": "oe",
    "ø": "o",
    "ß": "ss",
    "ł": "l",
    "đ": "d",
    "ð": "d",
    "ı": "i",
}


class UnsupportedScriptError(AsradaptError):
    """No G2P model can be trained on the lexicon."""


class ScoredPronunciation(NamedTuple):
    phones: Phones
    log10_prob: float  # joint probability of the spelling and the phones


def _decompose_unicode(word: str) -> str:
    """Split off combining accents, and split Korean syllables into jamo."""
    return unicodedata.normalize("NFD", word)


def _encode_graphemes(spellings: Sequence[str], alphabet: str) -> NDArray[np.int16]:
    """Return one row of grapheme ids per word, starting at 1 and padded with 0."""
    code_points = np.array(spellings, np.str_).reshape(-1, 1).view(np.uint32)
    ordered = np.array([0, *map(ord, alphabet)])
    return np.searchsorted(ordered, code_points).astype(np.int16)


@dataclass(frozen=True)
class G2pModel:
    alphabet: str  # in order of code point
    graphones: list[tuple[int, Phones]]  # grapheme id and phones, sorted by grapheme id
    model: NgramModel  # word `FIRST_PAIR + i` is `graphones[i]`
    phone_names: list[str]

    @classmethod
    def train(cls, lexicon: Lexicon) -> Self:
        spellings = [_decompose_unicode(word) for word in lexicon.words]
        counts = Counter("".join(spellings))
        min_count = MIN_GRAPHEME_FREQUENCY * counts.total()
        graphemes = {c for c in counts if counts[c] >= min_count and _is_letter(c)}
        base = int(lexicon.phones.max(initial=0)) + 1
        rows = [
            row
            for row, spelling in enumerate(spellings)
            if len(spelling) <= MAX_LETTERS and graphemes.issuperset(spelling)
        ]
        if len(graphemes) > MAX_ALPHABET or base > MAX_PHONES or 2 * len(rows) <= len(spellings):
            raise UnsupportedScriptError("its script is not alphabetic")

        alphabet = "".join(sorted(graphemes))
        letters = _encode_graphemes([spellings[row] for row in rows], alphabet)
        chunk_ids = align_graphemes(letters, lexicon.phones[rows], base)
        codes = np.where(chunk_ids >= 0, letters.astype(np.int64) * base**2 + chunk_ids, 0)
        graphone_counts = np.bincount(codes.ravel(), minlength=(len(alphabet) + 1) * base**2)
        graphone_counts[0] = 0
        by_letter = graphone_counts.reshape(-1, base**2)
        rare = (by_letter < MIN_GRAPHONE_FREQUENCY * by_letter.sum(axis=1, keepdims=True)).ravel()
        codes = codes[(codes[:, 0] > 0) & ~(rare[codes] & (codes > 0)).any(axis=1)]
        if not len(codes):
            raise UnsupportedScriptError("its script is not alphabetic")

        used = np.flatnonzero(np.bincount(codes[codes > 0]))
        graphones = [
            (code // base**2, tuple(filter(None, divmod(code % base**2, base))))
            for code in used.tolist()
        ]
        ids = np.where(codes > 0, np.searchsorted(used, codes) + FIRST_GRAPHONE_ID, 0)[:, ::-1]
        ids = np.pad(ids, ((0, 0), (1, 1)), constant_values=((0, 0), (BOS, EOS)))
        names = [*SPECIAL_WORDS, *map(str, range(len(graphones)))]
        model = estimate_model(Corpus(names, ids[ids > 0].astype(np.int32)), ORDER)
        sample = codes[:: max(1, len(codes) // PHONE_NAME_SAMPLE_SIZE)]
        return cls(alphabet, graphones, model, _derive_phone_names(sample, alphabet, base))

    def save(self, directory: Path) -> None:
        save_binary_model(self.model, directory)
        index = {
            "alphabet": self.alphabet,
            "pairs": self.graphones,
            "phone_names": self.phone_names,
        }
        (directory / "letters.json").write_text(json.dumps(index), "utf-8")

    @classmethod
    def load(cls, directory: Path) -> Self:
        index = json.loads((directory / "letters.json").read_bytes())
        graphones = [(letter, tuple(chunk)) for letter, chunk in index["pairs"]]
        return cls(index["alphabet"], graphones, load_binary_model(directory), index["phone_names"])

    def normalize_spelling(self, word: str) -> str | None:
        """Map `word` to `alphabet`, dropping unknown accents. Return None if that fails."""
        letters = "".join(
            letter if letter in self.alphabet else ASCII_TRANSLITERATIONS.get(letter, letter)
            for letter in _decompose_unicode(word)
            if letter in self.alphabet or not (unicodedata.combining(letter) or letter in "'-")
        )
        is_supported = 0 < len(letters) <= MAX_LETTERS and set(letters).issubset(self.alphabet)
        return letters if is_supported else None

    def format_phones(self, phones: Phones) -> str:
        """Return a human-readable respelling of `phones`."""
        return "-".join(self.phone_names[phone] for phone in phones)

    def predict_pronunciations(self, words: Sequence[str]) -> list[list[ScoredPronunciation]]:
        """Return each word's pronunciations, best first; empty if it is outside `alphabet`."""
        spellings = [self.normalize_spelling(word) for word in words]
        reversed_spellings = sorted({spelling[::-1] for spelling in spellings if spelling})
        predictions: dict[str | None, list[ScoredPronunciation]] = {None: []}
        for start in range(0, len(reversed_spellings), BATCH_SIZE):
            batch = reversed_spellings[start : start + BATCH_SIZE]
            for spelling, variants in zip(batch, self._run_beam_search(batch), strict=True):
                predictions[spelling[::-1]] = variants
        return [predictions[spelling] for spelling in spellings]

    @cached_property
    def _graphone_offsets(self) -> NDArray[np.int64]:
        """Each grapheme's range of graphone ids. Padding (grapheme 0) has only </s>."""
        letters = np.array([letter for letter, _ in self.graphones])
        offsets = compute_offsets(letters, len(self.alphabet) + 1) + FIRST_GRAPHONE_ID
        offsets[0] = EOS
        return offsets

    def _run_beam_search(self, spellings: list[str]) -> list[list[ScoredPronunciation]]:
        """Decode all `spellings` in one batch, one grapheme per step."""
        letters = np.pad(_encode_graphemes(spellings, self.alphabet), ((0, 0), (0, 1)))
        words, scores = np.arange(len(letters)), np.zeros(len(letters))
        histories = np.full((ORDER - 1, len(words)), -1)  # rows in the tables of each order
        histories[0] = BOS
        paths = np.empty((len(words), 0), np.int64)
        probs: list[dict[Phones, float]] = [{} for _ in spellings]
        for column in letters.T:
            parents, graphones = expand_rows(self._graphone_offsets, column[words])
            step_scores, rows = self._score_extensions(histories, parents, graphones)
            kept = _prune_beam(words[parents], scores[parents] + step_scores)
            parents, graphones, step_scores = parents[kept], graphones[kept], step_scores[kept]
            words, scores, paths = words[parents], scores[parents] + step_scores, paths[parents]

            ended = graphones == EOS
            for word, score, path in zip(*(a[ended].tolist() for a in (words, scores, paths))):  # noqa: B905
                phones = tuple(
                    p for graphone in reversed(path) for p in self.graphones[graphone][1]
                )
                probs[word][phones] = probs[word].get(phones, 0) + 10.0**score
            paths = np.column_stack([paths, graphones - FIRST_GRAPHONE_ID])[~ended]
            words, scores, histories = words[~ended], scores[~ended], rows[:-1, kept[~ended]]
        return [
            [
                ScoredPronunciation(p, float(np.log10(word_probs[p])))
                for p in sorted(word_probs, key=lambda p: -word_probs[p])
                if p
            ]
            for word_probs in probs
        ]

    def _score_extensions(
        self, histories: NDArray, parents: NDArray, graphones: NDArray
    ) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """Return each graphone's log10 probability after its parent, and its n-gram rows."""
        tables = self.model.tables
        step_scores = tables[0].log10_prob[graphones]
        rows = np.full((ORDER, len(graphones)), -1)
        rows[0], active = graphones, np.arange(len(graphones))
        for order, history in enumerate(histories, 2):
            backoffs = np.zeros(len(history), np.float32)
            backoffs[history >= 0] = tables[order - 2].log10_backoff[history[history >= 0]]
            step_scores += backoffs[parents]
            # The model is unpruned, so an n-gram is present only if its suffix is.
            matches = self.model.find_extensions(order, history[parents[active]], graphones[active])
            active, matches = active[matches >= 0], matches[matches >= 0]
            rows[order - 1, active], step_scores[active] = (
                matches,
                tables[order - 1].log10_prob[matches],
            )
        return step_scores, rows


def _is_letter(character: str) -> bool:
    return unicodedata.category(character)[0] in "LM" or character in "'-"


def _prune_beam(words: NDArray, scores: NDArray) -> NDArray[np.int64]:
    """Return the indices of each word's best `scores`. `words` must be sorted."""
    best = np.full(words.max(initial=0) + 1, -np.inf)
    np.maximum.at(best, words, scores)
    candidates = np.flatnonzero(scores > best[words] - BEAM_LOG10)
    candidates = candidates[np.lexsort((-scores[candidates], words[candidates]))]
    ranks = np.arange(len(candidates)) - np.searchsorted(words[candidates], words[candidates])
    return candidates[ranks < BEAM_SIZE]


def _derive_phone_names(codes: NDArray, alphabet: str, base: int) -> list[str]:
    """Name each phone by the grapheme or digraph most strongly associated with it."""
    joint_counts: Counter[tuple[str, int]] = Counter()
    spelling_counts: Counter[str] = Counter()
    for row in codes.tolist():
        letters = "".join(alphabet[code // base**2 - 1] for code in row if code)
        chunk_ids = [code % base**2 for code in row if code]
        for start in range(len(letters)):
            for end in range(start + 1, min(start + 2, len(letters)) + 1):
                spelling_counts[letters[start:end]] += 1
                nonempty_chunks = [chunk for chunk in chunk_ids[start:end] if chunk]
                if len(nonempty_chunks) == 1 and nonempty_chunks[0] < base:
                    joint_counts[letters[start:end], nonempty_chunks[0]] += 1

    scores = {entry: count**2 / spelling_counts[entry[0]] for entry, count in joint_counts.items()}
    best: dict[int, str] = {}
    names: dict[int, str] = {}
    for spelling, phone in sorted(scores, key=lambda entry: -scores[entry]):
        if spelling.isalpha():
            best_spelling = best.setdefault(phone, spelling)
            is_acceptable = (
                scores[spelling, phone] > MIN_PHONE_NAME_SCORE_RATIO * scores[best_spelling, phone]
            )
            if is_acceptable and spelling not in names.values():
                names.setdefault(phone, spelling)
    names = best | names  # English has more vowels than unambiguous spellings
    return [unicodedata.normalize("NFC", names.get(phone, "?")) for phone in range(base)]
