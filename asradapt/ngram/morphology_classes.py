"""The morphological class model as Ghaoui, Yvon, Mokbel and Chollet published it.

    P(word | history) = P(stem | two stems) x P(rule | class of (stem, last stem, last rule))

It is a baseline for `MorphologicalModel`, which has lower perplexity.
"""

import numpy as np
from numpy.typing import NDArray

from asradapt.ngram.affixes import compute_stem_and_rule_ids
from asradapt.ngram.backoff_weights import exp10
from asradapt.ngram.corpus import Corpus
from asradapt.ngram.estimation import estimate_model
from asradapt.ngram.kl_kmeans import cluster_rows, compute_class_distributions, count_pairs
from asradapt.ngram.model import BOS, NO_WORD
from asradapt.ngram.sorting import find_keys, find_unique_keys

CLUSTERING_STEPS = 8


class RuleClassModel:
    """Sums to 1 over `words`: each stem's probability goes only to the forms that it has."""

    def __init__(self, corpus: Corpus, lang: str, class_count: int = 20) -> None:
        corpus = corpus.drop_unused_words()
        self.words = corpus.words
        self._stems, self._rules = compute_stem_and_rule_ids(corpus.words, lang)
        self._stem_count, self._rule_count = int(self._stems.max()) + 1, int(self._rules.max()) + 1
        stem_text = Corpus(list(map(str, range(self._stem_count))), self._stems[corpus.ids])
        self._stem_model = estimate_model(stem_text, 3)

        bigrams = corpus.ngrams(2)
        self._contexts, rows = find_unique_keys(self._compute_context_keys(bigrams))
        shape = (len(self._contexts), self._rule_count)
        counts = count_pairs(rows, self._rules[bigrams[:, 1]], shape)
        classes = cluster_rows(counts, class_count, CLUSTERING_STEPS)
        pooled = compute_class_distributions(counts, np.zeros_like(classes), 1)
        # A context never seen is found at row -1, and gets the distribution of all contexts.
        self._classes = np.array([*classes.tolist(), class_count], np.int64)
        self._rule_probs = np.vstack(
            [compute_class_distributions(counts, classes, class_count), pooled]
        ).T
        forms = count_pairs(self._stems, self._rules, (self._stem_count, self._rule_count))
        self._form_totals = forms @ self._rule_probs

    def _compute_context_keys(self, ngrams: NDArray) -> NDArray[np.int64]:
        last = np.where(ngrams[:, -2] == NO_WORD, BOS, ngrams[:, -2])
        pairs = self._stems[ngrams[:, -1]].astype(np.int64) * self._stem_count + self._stems[last]
        return pairs * self._rule_count + self._rules[last]

    def compute_probs(self, ngrams: NDArray) -> NDArray[np.float64]:
        """P(last word | the two before it) for each row of ids in `words`."""
        stems = np.where(ngrams == NO_WORD, NO_WORD, self._stems[ngrams])
        classes = self._classes[find_keys(self._contexts, self._compute_context_keys(ngrams))]
        rule_probs = self._rule_probs[self._rules[ngrams[:, -1]], classes]
        rule_probs = rule_probs / self._form_totals[stems[:, -1], classes]
        return exp10(self._stem_model.log10_probs(stems)) * rule_probs
