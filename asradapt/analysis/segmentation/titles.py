"""Keywords that distinguish the segments of a text from each other."""

import re
from collections import Counter
from collections.abc import Sequence
from heapq import nlargest
from math import log

from asradapt.analysis.segmentation.features import compute_roots, get_common_roots
from asradapt.text.stemming import get_stop_words

_WORD = re.compile(r"[^\W\d_][\w+#]*(?:[-'’][\w]+)*")
_CLITIC = re.compile(r"^(?:[cdjlmnst]|qu)['’](?=[^\W\d])|['’]s$", re.IGNORECASE)
_COMMON_WORD_WEIGHT = 0.2
_FULL_WEIGHT_LETTERS = 8  # among words used equally often, the longer are the more specific


def extract_segment_keywords(
    segments: Sequence[str], lang: str, keyword_count: int
) -> list[list[str]]:
    """Return each segment's top TF-IDF words, in their written form."""
    spellings = [_count_spellings(segment, lang) for segment in segments]
    segment_frequencies = Counter(root for segment in spellings for root in segment)
    common_roots = get_common_roots(lang)

    def score_root(root: str, forms: Counter[str]) -> float:
        idf = log((len(segments) + 1) / segment_frequencies[root])
        length = min(len(next(iter(forms))) / _FULL_WEIGHT_LETTERS, 1)
        return (
            forms.total() * idf * length**0.5 * (_COMMON_WORD_WEIGHT if root in common_roots else 1)
        )

    return [
        [
            # A capital that only opens a sentence is not part of the word.
            max(forms, key=lambda form: (form.islower(), forms[form]))
            for _, forms in nlargest(
                keyword_count, segment.items(), key=lambda entry: score_root(*entry)
            )
        ]
        for segment in spellings
    ]


def _count_spellings(text: str, lang: str) -> dict[str, Counter[str]]:
    stop = get_stop_words(lang)
    words = [_CLITIC.sub("", word) for word in _WORD.findall(text)]
    words = [word for word in words if len(word) > 1 and word.lower().replace("’", "'") not in stop]
    spellings: dict[str, Counter[str]] = {}
    for word, root in zip(
        words, compute_roots([word.lower() for word in words], lang), strict=True
    ):
        spellings.setdefault(root, Counter())[word] += 1
    return spellings
