"""Selecting and pronouncing the out-of-vocabulary (OOV) words of a profile."""

from dataclasses import dataclass, field

from asradapt.graph.language import DomainLanguage
from asradapt.graph.oov_filter import OovFilter, is_wordlike
from asradapt.ngram.model import NgramModel
from asradapt.pronunciation.lexicon import Lexicon, Phones
from asradapt.pronunciation.pronouncer import POSSESSIVE, Pronouncer, split_compound
from asradapt.text.word_list import Hotword

MAX_OOV_WORDS = 50_000  # from documents, the most frequent first; hotwords are not counted
MAX_PHONES = 120
FREQUENT_WORD_LOG10_PROB = -4.0  # about the baseline LM's 1,000 most frequent words


@dataclass
class LexiconAdditions:
    """Pronunciations to add: for OOV words, and extra variants of in-vocabulary words."""

    pronunciations: dict[str, list[Phones]] = field(default_factory=dict)
    respellings: dict[str, str] = field(default_factory=dict)  # human-readable pronunciations
    # Hotword phrases whose sounds-like spans several words. Each is one token containing spaces.
    multiword_entries: list[Hotword] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def lexicon(self) -> Lexicon:
        return Lexicon.from_entries(
            (word, variant) for word in self.pronunciations for variant in self.pronunciations[word]
        )


def select_lexicon_additions(
    language: DomainLanguage, pronouncer: Pronouncer, baseline_lm: NgramModel
) -> LexiconAdditions:
    lexicon, counts = pronouncer.lexicon, language.load_word_counts()
    get_spelling, format_phones = (
        language.load_written_forms().get_spelling,
        pronouncer.g2p.format_phones,
    )
    additions = LexiconAdditions()

    def add_variants(word: str, variants: list[Phones], respelling: str = "") -> None:
        existing = lexicon.get_pronunciations(word) + additions.pronunciations.get(word, [])
        if new_variants := [
            variant
            for variant in variants
            if variant not in existing and len(variant) <= MAX_PHONES
        ]:
            additions.pronunciations.setdefault(word, []).extend(new_variants)
            additions.respellings.setdefault(word, respelling or format_phones(new_variants[0]))

    def get_cased_form(word: str) -> str:
        """Return the written form if it differs from `word` only in case and separators."""
        form = get_spelling(word)
        return (
            form if "".join(split_compound(form)).lower() == "".join(split_compound(word)) else word
        )

    hotword_tokens = dict.fromkeys(word for entry in language.hotwords for word in entry.spoken)
    oov_words = sorted(
        (word for word in counts if word not in lexicon and is_wordlike(word)),
        key=lambda word: (-counts[word], word),
    )
    if len(oov_words) > MAX_OOV_WORDS:
        additions.notes.append(
            f"Only the {MAX_OOV_WORDS:,} most frequent of {len(oov_words):,} new words were "
            "considered. List any others that you need with --words."
        )
    oov_words = oov_words[:MAX_OOV_WORDS]
    hints = [word for entry in language.hotwords for word in entry.sounds_like]
    pronouncer.prefetch_predictions([*map(get_cased_form, [*oov_words, *hotword_tokens]), *hints])

    for entry in language.hotwords:
        if entry.sounds_like and entry.sounds_like != entry.spoken:
            words, sounds_like = _strip_common_words(entry)
            if len(words) > 1:
                words, sounds_like = entry.spoken, entry.sounds_like
                additions.multiword_entries.append(entry)
            variants = pronouncer.pronounce_phrase(sounds_like)
            add_variants(" ".join(words), variants, " ".join(sounds_like))
            if variants and len(words) == 1 and words[0] + POSSESSIVE in counts:
                add_variants(words[0] + POSSESSIVE, list(map(pronouncer.append_suffix, variants)))

    oov_filter = OovFilter(counts, baseline_lm, pronouncer)
    for word in dict.fromkeys([*hotword_tokens, *oov_words]):
        if word not in lexicon and (
            word in hotword_tokens or oov_filter.is_valid_word(word, get_cased_form(word))
        ):
            add_variants(word, pronouncer.pronounce_word(get_cased_form(word)))
    # A lexicon may know "als" only as a name, where the user writes ALS.
    for word in [*counts, *hotword_tokens]:
        if (
            word in lexicon
            and oov_filter.get_baseline_log10_prob(word) < FREQUENT_WORD_LOG10_PROB
            and is_wordlike(word)
        ):
            add_variants(word, pronouncer.pronounce_initialism(get_cased_form(word)))

    if unpronounceable := [
        word
        for word in hotword_tokens
        if word not in lexicon and word not in additions.pronunciations
    ]:
        additions.notes.append(
            f"This model cannot pronounce {len(unpronounceable)} hotwords "
            f"({', '.join(unpronounceable[:5])}). "
            "Give each a sounds-like spelling in the model's language."
        )
    return additions


def _strip_common_words(entry: Hotword) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Strip the words that both forms share at either end: `SQL Server | sequel server`."""
    words, sounds_like = entry.spoken, entry.sounds_like
    for end, rest in (0, slice(1, None)), (-1, slice(-1)):
        while len(words) > 1 and len(sounds_like) > 1 and words[end] == sounds_like[end]:
            words, sounds_like = words[rest], sounds_like[rest]
    return words, sounds_like
