"""A corpus in a temporary file, so that memory use does not depend on its length."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np
from numpy.typing import NDArray

from asradapt.ngram.batches import group_by_size
from asradapt.ngram.corpus import Corpus, create_vocabulary, encode_words

PART_TOKENS = 12_000_000  # counting this many takes about 400 MB


@dataclass(frozen=True)
class DiskCorpus:
    words: list[str]
    word_counts: NDArray[np.int64]
    file: IO[bytes]
    lengths: list[int]  # of the corpora that were written to it, in tokens

    @classmethod
    def write(cls, corpora: Iterator[Corpus], file: IO[bytes]) -> DiskCorpus:
        """Join one or more corpora under one vocabulary, in an empty file that can be read back."""
        corpus = next(corpora)
        words, counts, lengths = corpus.words, corpus.count_words(), [len(corpus.ids)]
        file.write(corpus.ids.data)
        vocabulary = create_vocabulary()  # slow to fill, and most texts come as one corpus
        for corpus in corpora:
            encode_words(vocabulary, words[len(vocabulary) :])
            new_ids = encode_words(vocabulary, corpus.words)
            counts = np.pad(counts, (0, len(vocabulary) - len(counts)))
            counts[new_ids] += corpus.count_words()
            file.write(new_ids[corpus.ids].data)
            lengths.append(len(corpus.ids))
        return cls(list(vocabulary) if len(lengths) > 1 else words, counts, file, lengths)

    def read_parts(self, new_ids: NDArray[np.int32]) -> Iterator[NDArray[np.int32]]:
        """Yield the text in parts of complete sentences, with each id mapped through `new_ids`."""
        self.file.seek(0)
        for lengths in group_by_size(self.lengths, int, PART_TOKENS):
            yield new_ids[np.frombuffer(self.file.read(4 * sum(lengths)), np.int32)]
