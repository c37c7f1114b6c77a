"""N-gram models of a profile's documents over an engine's subword tokens."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import batched, chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from asradapt.ngram.binary_format import load_binary_model, save_binary_model
from asradapt.ngram.corpus import Corpus
from asradapt.ngram.estimation import estimate_model
from asradapt.ngram.model import BOS, EOS, NO_WORD, SPECIAL_WORDS, UNK, NgramModel
from asradapt.profile.store import Profile
from asradapt.system.cache import get_or_build_entry
from asradapt.text.languages.rules import get_language_rules
from asradapt.text.spoken import split_prose_sentences

if TYPE_CHECKING:
    from tokenizers import Tokenizer

log = logging.getLogger(__name__)

ORDER = 4
_SENTENCES_PER_BATCH = 2000
_UNSPOKEN_PATTERN = re.compile(r"(?:[\s\"“”‘«»_*#()\[\]—]|--|(?<!\w)')+")


def _normalize_sentence(sentence: str) -> str:
    """Put one space before each word, and lower-case a line in capitals, whose tokens differ."""
    if sentence.isupper() and " " in sentence:
        sentence = sentence.lower()
    return _UNSPOKEN_PATTERN.sub(" ", f" {sentence}".replace("’", "'"))


class SubwordVocabulary:
    """The first `token_count` tokens of a byte-level BPE tokenizer, as an n-gram vocabulary.

    Tokens that differ only in case are one subword, and punctuation maps to NO_WORD, so the LMs
    bias neither. Fillers map to NO_WORD too, or verbatim documents would insert them.
    """

    def __init__(self, tokenizer: Tokenizer, token_count: int, lang: str, model_key: str) -> None:
        self._tokenizer = tokenizer
        self.model_key = model_key  # identifies the tokenizer in cache keys
        fillers = {f" {word}" for word in get_language_rules(lang).fillers}
        ids = {word: index for index, word in enumerate(SPECIAL_WORDS)}
        self.ids_by_token = np.full(token_count + 1, NO_WORD, np.int32)  # and the end token's
        for token, text in enumerate(tokenizer.decode_batch([[t] for t in range(token_count)])):
            if "\ufffd" in text:  # an incomplete UTF-8 sequence
                self.ids_by_token[token] = ids.setdefault(f"<{token}>", len(ids))
            elif any(map(str.isalnum, text)) and text.lower() not in fillers:
                self.ids_by_token[token] = ids.setdefault(text.lower(), len(ids))
        self.subwords = list(ids)
        # The extra entry is for the index NO_WORD.
        self.is_word_initial = np.array([text[:1] in (" ", "'") for text in [*ids, ""]])

    def encode_sentences(self, sentences: Iterable[str]) -> Iterator[NDArray[np.int32]]:
        """Yield batches of sentences in the layout of `Corpus.ids`."""
        ids_by_token = np.append(self.ids_by_token, np.array([EOS, BOS], np.int32))  # -2 and -1
        for batch in batched(
            map(_normalize_sentence, sentences), _SENTENCES_PER_BATCH, strict=False
        ):
            encodings = self._tokenizer.encode_batch_fast(list(batch), add_special_tokens=False)
            tokens = chain.from_iterable([-1, *encoding.ids, -2] for encoding in encodings)
            ids = ids_by_token[np.fromiter(tokens, np.int32)]
            yield ids[ids != NO_WORD]


class SubwordLm:
    """An n-gram model indexed by a vocabulary's ids. Unseen subwords have probability 0."""

    def __init__(self, model: NgramModel, vocabulary: SubwordVocabulary) -> None:
        self._model = model
        model_ids = model.word_ids
        self._ids = np.array([*(model_ids.get(text, UNK) for text in vocabulary.subwords), NO_WORD])

    def compute_probs(self, ngrams: NDArray) -> NDArray[np.float64]:
        ngrams = self._ids[ngrams]
        return np.where(ngrams[:, -1] == UNK, 0, 10 ** self._model.log10_probs(ngrams))


def load_subword_lms(
    profile: Profile, vocabulary: SubwordVocabulary
) -> dict[str | None, SubwordLm]:
    """Return an LM for each topic that has text, and under None one for all of the text."""
    topics = [None, *profile.topics]

    def build_lms(directory: Path) -> None:
        log.info("Building subword language models of the profile; this is done once.")
        batches: defaultdict[str | None, list[NDArray]] = defaultdict(list)
        for document in profile.documents():
            for ids in vocabulary.encode_sentences(
                split_prose_sentences(document.text, profile.lang)
            ):
                is_repetition = (ids == np.roll(ids, 1)) & vocabulary.is_word_initial[ids]
                batches[None].append(ids[~is_repetition])
                if document.topic and len(profile.topics) > 1:
                    batches[document.topic].append(batches[None][-1])
        for index, topic in enumerate(topics):
            if batches[topic]:
                corpus = Corpus(vocabulary.subwords, np.concatenate(batches[topic]))
                save_binary_model(estimate_model(corpus, ORDER), directory / str(index))

    inputs = profile.key, vocabulary.model_key, len(vocabulary.subwords)
    entry = get_or_build_entry("subword-lm", inputs, build_lms, profile_key=profile.key)
    return {
        topic: SubwordLm(load_binary_model(entry / str(index)), vocabulary)
        for index, topic in enumerate(topics)
        if (entry / str(index)).is_dir()
    }
