"""Finding the words that a profile must not favour one over the other.

These are similar numerals, units and negations, and minimal pairs of terms. Pairs come from the
recognizer's vocabulary, so they need not occur in the profile.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from asradapt.pronunciation.lexicon import Lexicon
from asradapt.text import minimal_pairs

# For each word, its partners with their odds against it: those of the baseline LM, up to 1.
type Partners = Mapping[str, Mapping[str, float]]

MAX_CLASS_DISTANCE = 0.5  # normalized edit distance between two tied numerals or units
MAX_CLASS_PARTNERS = 5  # an n-gram of k tied words grows to (partners + 1) ** k n-grams
MAX_CLASS_WORD_RANK = 50_000  # in the baseline LM, of a numeral, unit or negation
MAX_TERM_PARTNERS = 3
MAX_NEGATION_SUFFIX_LENGTH = 2  # "can" and "can't"
MAX_NEGATION_NEIGHBOR_RANK = 2000  # "no" and "new"
MAX_TERMS = 20_000  # the most probable ones
MIN_TERM_BIAS = 3.0  # a term's adapted probability over its baseline probability
MIN_RELATIVE_BIAS = 10.0  # of a term over a similar one; its square is always enough
MAX_SIMILAR_TERM_ODDS = 0.3  # for terms that have no contrasting affixes
MIN_STEM_LENGTH = 4  # letters that two terms share around the span in which they differ
MAX_GAP_LENGTH = 4  # letters in that span
MAX_WORD_LENGTH = 30


def find_partners(
    added_probs: Mapping[str, float],
    baseline_probs: Mapping[str, float],
    lexicon: Lexicon | None,
    lang: str,
) -> Partners:
    """Return the partners of the words to which the profile adds the unigram `added_probs`.

    Homophones in `lexicon` are never tied: only the profile can choose their spelling.
    """
    vocabulary = {word: prob for word, prob in baseline_probs.items() if word[0].isalpha()}
    oov_prob = min(vocabulary.values(), default=1.0)
    vocabulary |= {w: oov_prob for w in added_probs if w not in vocabulary and w in (lexicon or ())}
    words = [word for word in added_probs if word in vocabulary]
    partners: defaultdict[str, dict[str, float]] = defaultdict(dict)

    def get_bias(word: str) -> float:
        return 1 + added_probs.get(word, 0.0) / vocabulary[word]

    def add_partners(word: str, candidates: Iterable[tuple[str, float]], max_count: int) -> None:
        """`candidates` are words with their maximum odds, most confusable first."""
        variants = set(lexicon.get_pronunciations(word)) if lexicon else set()
        for partner, max_odds in candidates:
            if len(partners[word]) >= max_count:
                break
            if not (
                lexicon and variants and variants.issubset(lexicon.get_pronunciations(partner))
            ):
                partners[word][partner] = min(vocabulary[partner] / vocabulary[word], max_odds)

    def sort_by_similarity(word: str, candidates: Iterable[str]) -> list[str]:
        return sorted(candidates, key=lambda c: (Levenshtein.distance(word, c), -vocabulary[c], c))

    def classify_terms(word: str, candidates: set[str]) -> Iterator[tuple[str, float]]:
        similar = []
        for candidate in sort_by_similarity(word, candidates):
            if minimal_pairs.has_contrasting_affix(word, candidate):
                yield candidate, 1.0
            elif get_bias(word) >= MIN_RELATIVE_BIAS * min(get_bias(candidate), MIN_RELATIVE_BIAS):
                similar.append(candidate)
        for candidate in similar:
            if minimal_pairs.is_minimal_pair(word, candidate, lang):
                yield candidate, MAX_SIMILAR_TERM_ODDS

    for word, members in _find_class_neighbors(words, vocabulary, lang):
        add_partners(word, ((member, 1.0) for member in members), MAX_CLASS_PARTNERS)
    for word, partner in _find_negation_neighbors(vocabulary, lexicon, lang) if lexicon else ():
        if get_bias(word) >= MIN_TERM_BIAS:
            add_partners(word, [(partner, 1.0)], MAX_CLASS_PARTNERS)
    terms = [word for word in words if word not in partners and get_bias(word) >= MIN_TERM_BIAS]
    terms = sorted(terms, key=lambda word: (-added_probs[word], word))[:MAX_TERMS]
    valid_words = (
        w for w in vocabulary if w in added_probs or minimal_pairs.is_valid_word(w, lang)
    )
    for word, candidates in _find_similar_spellings(terms, valid_words).items():
        add_partners(word, classify_terms(word, candidates), MAX_TERM_PARTNERS)
    return {word: odds for word, odds in partners.items() if odds}


def _find_class_neighbors(
    words: list[str], vocabulary: Mapping[str, float], lang: str
) -> Iterator[tuple[str, list[str]]]:
    """Yield each numeral, unit or negatable word of `words` with its neighbors, nearest first."""
    frequent_words = sorted(vocabulary, key=lambda word: -vocabulary[word])[:MAX_CLASS_WORD_RANK]
    ranked = list(dict.fromkeys([*frequent_words, *words]))
    classifiers: list[Callable[[str], str | None]] = [
        lambda word: word if minimal_pairs.is_numeral(word, lang) else None,
        lambda word: minimal_pairs.get_unit_name(word, lang),
    ]
    for get_meaning in classifiers:
        meanings = {word: meaning for word in ranked if (meaning := get_meaning(word))}
        for word in filter(meanings.__contains__, words):
            others = [other for other in meanings if meanings[other] != meanings[word]]
            scorer = Levenshtein.normalized_distance
            matches = process.extract(
                word, others, scorer=scorer, score_cutoff=MAX_CLASS_DISTANCE, limit=None
            )
            # An improbable partner needs the tie least: the baseline LM seldom selects it.
            matches.sort(key=lambda match: -vocabulary[match[0]] * 1e-6 ** match[1])
            yield word, [match[0] for match in matches]
    word_set = set(words)
    for negation in (word for word in ranked if minimal_pairs.is_negation(word, lang)):
        for length in range(1, MAX_NEGATION_SUFFIX_LENGTH + 1):
            stem = negation[:-length]
            if len(stem) > 2 and stem in word_set and not minimal_pairs.is_negation(stem, lang):
                yield stem, [negation]
                if negation in word_set:
                    yield negation, [stem]


def _find_negation_neighbors(
    vocabulary: Mapping[str, float], lexicon: Lexicon, lang: str
) -> Iterator[tuple[str, str]]:
    """Yield, in both orders, each negation and frequent word that differ in one later phone."""
    ranked = sorted(vocabulary, key=lambda word: -vocabulary[word])[:MAX_NEGATION_NEIGHBOR_RANK]
    entries = [(word, phones) for word in ranked for phones in lexicon.get_pronunciations(word)]
    negations = {word for word in ranked if minimal_pairs.is_negation(word, lang)}
    for negation, negation_phones in (entry for entry in entries if entry[0] in negations):
        for word, phones in entries:
            if (
                word not in negations
                and phones[0] == negation_phones[0]
                and Levenshtein.distance(phones, negation_phones) == 1
            ):
                yield negation, word
                yield word, negation


def _find_similar_spellings(terms: list[str], vocabulary: Iterable[str]) -> dict[str, set[str]]:
    """Return for each of `terms` the words that differ from it in one short span of letters."""
    index: defaultdict[str, list[str]] = defaultdict(list)
    for term in terms:
        for pattern in _generate_gap_patterns(term):
            index[pattern].append(term)
    matches: defaultdict[str, set[str]] = defaultdict(set)
    for word in vocabulary:
        for pattern in index.keys() & _generate_gap_patterns(word):
            for term in index[pattern]:
                if term != word:
                    matches[term].add(word)
    return matches


def _generate_gap_patterns(word: str) -> list[str]:
    """Return `word` with each span replaced by "*": "hyp*tension" matches hypo- and hyper-."""
    if len(word) > MAX_WORD_LENGTH:
        return []
    max_length = min(MAX_GAP_LENGTH, len(word) - MIN_STEM_LENGTH, 2 * len(word) // 5)
    return [
        f"{word[:start]}*{word[start + length :]}"
        for length in range(max_length + 1)
        for start in range(len(word) - length + 1)
    ]
