import random

import kenlm
import numpy as np
import pytest

from asradapt.ngram.arpa import write_arpa
from asradapt.ngram.model import UNK


@pytest.fixture(scope="session")
def sum_probs():
    """The sum over the vocabulary after no history, unseen ones, and those that a model lists."""

    def sum_after_histories(model, per_order=40):
        all_word_ids = np.arange(len(model.words))
        histories = [np.empty(0, int), np.array([UNK] * model.order), all_word_ids[-model.order :]]
        for order in range(1, model.order):
            histories += list(
                np.random.default_rng(0).permutation(model.get_ngrams(order))[:per_order]
            )
        rows = (
            np.c_[np.tile(history, (len(all_word_ids), 1)), all_word_ids] for history in histories
        )
        return np.array([np.sum(10 ** model.log10_probs(ngrams)) for ngrams in rows])

    return sum_after_histories


@pytest.fixture(scope="session")
def get_prob():
    """P(last word | the others) for words with spaces between them."""

    def look_up_prob(model, text):
        ids = [model.word_ids.get(word, UNK) for word in text.split()]
        return 10 ** model.log10_probs(np.array([ids]))[0]

    return look_up_prob


@pytest.fixture(scope="session")
def load_in_kenlm(tmp_path_factory):
    """A model as kenlm sees it, by way of an ARPA file."""
    path = tmp_path_factory.mktemp("kenlm") / "model.arpa"
    config = kenlm.Config()
    config.show_progress = False
    config.arpa_complain = kenlm.ARPALoadComplain.NONE

    def load(model):
        write_arpa(model, path)
        return kenlm.Model(str(path), config)

    return load


@pytest.fixture(scope="session")
def generate_sentences():
    """Sentences with Zipf's word frequencies, in which each word has its preferred successors."""

    def generate(sentences, seed=0, vocabulary=400, prefix="w"):
        rng = random.Random(seed)
        result = []
        for _ in range(sentences):
            word, sentence = 0, []
            for _ in range(rng.randint(1, 12)):
                rank = int(vocabulary ** rng.random()) - 1
                word = rank if rng.random() < 0.5 else (word * 7 + rank // 20 + 1) % vocabulary
                sentence.append(f"{prefix}{word}")
            result.append(sentence)
        return result

    return generate
