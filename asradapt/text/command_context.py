"""Decides from the neighboring words whether a command phrase is an ordinary part of a sentence."""

from collections.abc import Sequence
from typing import NamedTuple

from asradapt.text.inverse_normalization.clause import DURATION_UNITS
from asradapt.text.languages.rules import LanguageRules, parse_word_set
from asradapt.text.number_parser import get_number_parser

CONTEXT_WORD_COUNT = 4


class Context(NamedTuple):
    """The words spoken next to a phrase, up to a pause, engine punctuation or another command."""

    left: Sequence[str]  # nearest first, padded with "" to CONTEXT_WORD_COUNT
    right: Sequence[str]  # likewise
    follows_sentence_end: bool
    precedes_punctuation: bool  # a spoken punctuation command follows


class _Collocations(NamedTuple):
    before: frozenset[str]
    after: frozenset[str]


def _parse_collocations(before: str, after: str) -> _Collocations:
    return _Collocations(parse_word_set(before), parse_word_set(after))


_SUBJECTS = "i we you they he she"
_BEFORE_VERB = f"""to not don't doesn't didn't never can can't cannot could will won't would might
    should must shall {_SUBJECTS} je j' il elle on vous qui de d' pas pour faut peut dois doit"""
_ADJECTIVE_ENDINGS = ("ous", "ful", "less")
_COLLOCATIONS = {
    "period": _parse_collocations(
        """grace menstrual incubation postoperative postpartum perioperative neonatal probationary
        refractory gestation gestational washout payback orbital vesting latency transitional
        jurassic cretaceous victorian medieval colonial""",
        """of ended ending ends lasted lasts lasting began begins started starts runs ran expires
        expired came saw between pain pains cramps drama costume furniture""",
    ),
    "colon": _parse_collocations(
        "sigmoid ascending descending transverse proximal distal redundant spastic irritable",
        """cancer cancers carcinoma polyp polyps resection surgery wall mucosa biopsy screening
        cleanse appears appeared looks looked shows showed""",
    ),
    "dash": _parse_collocations(
        f"em en mad yard meter to must {_SUBJECTS}", "of off across cam camera"
    ),
    "comma": _parse_collocations("oxford serial inverted", "separated delimited splice splices"),
    "new line": _parse_collocations("brand whole", "of manager managers item items"),
    "newline": _parse_collocations("trailing leading into of", "character characters"),
    "full stop": _parse_collocations("", "landing"),
    "scratch that": _parse_collocations(f"{_BEFORE_VERB} a the", "itch"),
    "delete last word": _parse_collocations(_BEFORE_VERB, "of"),
    "capitalize": _parse_collocations(
        f"{_BEFORE_VERB} companies firms banks",
        "on upon the a an all any every each our their its your these those it them costs interest",
    ),
    "all caps": _parse_collocations("in use uses using used with of is was not", "is are was were"),
    "spell": _parse_collocations(f"{_BEFORE_VERB} dry cold dizzy fainting", ""),
    "point": _parse_collocations(
        "à en comme sans rond",
        """commun faible fort culminant mort crucial essentiel positif négatif d'eau
        d'appui d'orgue""",
    ),
    "point final": _parse_collocations("", "à au"),
    "point virgule": _parse_collocations("à dernier", ""),
    "virgule": _parse_collocations("sans à en", "flottante"),
    "deux points": _parse_collocations(
        "de à en sur par entre a ont marqué marque gagné gagne perdu perd reste",
        "de d' d'avance d'écart sont restent importants essentiels communs",
    ),
    "à la ligne": _parse_collocations(
        """passé passée passe passer passez aller allez va revenir revenez retour pêche pêcheur
        pêcher payé""",
        "de du d' d'arrivée suivante précédente près budgétaire",
    ),
    "nouvelle ligne": _parse_collocations("", "de du d'"),
    "majuscule": _parse_collocations("en de sans avec lettre", ""),
    "tout en majuscules": _parse_collocations("écrit écrire est", ""),
}
_POINT_COMPLEMENTS = parse_word_set("vue départ vente passage repère rencontre contact côté")
_NO_COLLOCATIONS = _parse_collocations("", "")
_VERB_COLLOCATIONS = _parse_collocations(_BEFORE_VERB, "")
_VERB_ACTIONS = ("undo", "delete_word", "capitalize_last", "spell")
# These can end a sentence, so they modify the phrase only directly after a determiner.
_MODIFIERS = parse_word_set("""last next first second third final previous prior current past early
    late long longer short shorter brief extended entire whole given certain specific particular
    initial limited difficult critical heavy missed quiet transition trial waiting reporting notice
    billing recovery rest observation review comparable corresponding left right normal remaining
    big huge large small missing extra other double quick very relatively opening
    bon premier première deuxième dernier dernière seul seule autre petit petite grand gros tel""")
_PRONOUN_DETERMINERS = parse_word_set("this that her his each any another same which")
_BEFORE_NOUN_PHRASE = parse_word_set("""during in over within throughout since before after
    missed misses miss had has got gets started""")
_LETTER_LABELS = parse_word_set("""vitamin hepatitis influenza plan type grade option exhibit
    appendix group chapitre article page numéro étape version formule""")
_AUXILIARIES = parse_word_set("is was has had will would can could may should must does did")
_LINKING_WORDS = parse_word_set("""and or but as at by for from in over through to toward under
    when where which with without""")
_QUESTION_SUBJECTS = parse_word_set(f"{_SUBJECTS} it there this that the your anyone")


def _has_determiner(left: Sequence[str], rules: LanguageRules) -> bool:
    return left[0] in rules.determiners or left[0] in _PRONOUN_DETERMINERS


def _is_noun_by_left_context(
    phrase: str, context: Context, rules: LanguageRules, literal_bigrams: frozenset[str]
) -> bool:
    left, following = context.left, context.right[0]
    is_noun_command = phrase in rules.noun_commands
    is_sentence_open = is_noun_command and following and following not in rules.sentence_starters
    numbers = get_number_parser(rules.code).cardinal_words
    if left[0] in _PRONOUN_DETERMINERS:  # "I called her period", "she missed her period"
        is_object = following and left[1] in ("the", "of", "for")  # "of the same period in May"
        has_cue = is_object or not _BEFORE_NOUN_PHRASE.isdisjoint(left[1 : 2 + (left[1] == "the")])
        return bool(is_sentence_open or (has_cue and is_noun_command))
    if left[0] in rules.determiners:
        ends_number = left[0] == "un" and left[1 + (left[1] == "et")] in numbers  # "vingt et un"
        return left[1] not in _LETTER_LABELS and not ends_number  # "vitamin a comma"
    if left[0] in DURATION_UNITS - {"second"} | {"time", "quarter"}:
        is_measured = left[1] in numbers and (left[1] != "one" or _has_determiner(left[2:], rules))
        is_time_period = left[0] == "time" and left[1] in ("a", "the") and bool(is_sentence_open)
        # "A two week period", but not "twice a day period".
        return phrase == "period" and (is_measured or is_time_period)
    for index, word in enumerate(left[:-1]):
        if word not in _MODIFIERS and not word.endswith(_ADJECTIVE_ENDINGS):
            break
        # "On the left comma" and "after the trial comma" have no noun to modify.
        can_modify = is_noun_command or left[index + 1] in ("a", "an", "un", "une")
        is_side = word in ("left", "right") and phrase != "colon"
        if _has_determiner(left[index + 1 :], rules) and can_modify and not is_side:
            return True
    is_in_noun_phrase = is_sentence_open or not rules.determiners.isdisjoint(left[1:3])
    return bool(is_noun_command and is_in_noun_phrase and f"{left[0]} {phrase}" in literal_bigrams)


def _is_in_french_number(phrase: str, context: Context) -> bool:
    """Cover the decimals that ITN leaves as words, and the unit in "zéro virgule quatre point"."""
    numbers = get_number_parser("fr").cardinal_words
    left, following = context.left, context.right[0].partition("-")[0]
    if left[0].rpartition("-")[2] not in numbers:
        return False
    if left[1] == "virgule" and left[2] in ("zéro", "un"):
        return phrase == "point virgule" or (phrase == "point" and bool(following))
    if phrase not in ("point", "virgule"):
        return False
    follows_year = "mille" in left or "cent" in left
    return following in numbers - {"un", "une"} and not follows_year


def is_literal_use(
    phrase: str, context: Context, rules: LanguageRules, literal_bigrams: frozenset[str]
) -> bool:
    """Whether `phrase`, a key of `rules.commands`, is an ordinary part of its sentence.

    `literal_bigrams` are pairs from the user's documents, such as "cooling period".
    """
    action, right = rules.commands[phrase], context.right
    default = _VERB_COLLOCATIONS if action in _VERB_ACTIONS else _NO_COLLOCATIONS
    collocations = _COLLOCATIONS.get(phrase, default)
    starts_sentence = right[0] == "of" and right[1] in ("course", "note")
    if context.left[0] in collocations.before:
        return True
    if right[0] in collocations.after and not starts_sentence:
        return True
    if phrase == "point" and right[0] == "de" and right[1] in _POINT_COMPLEMENTS:
        return True
    if _is_noun_by_left_context(phrase, context, rules, literal_bigrams):
        return True
    if rules.code == "fr" and _is_in_french_number(phrase, context):
        return True
    if phrase not in rules.noun_commands or action.isspace():
        return False
    if context.precedes_punctuation:  # "the Edo period period"
        return bool(context.left[0]) and not context.left[0].isdigit()
    if context.follows_sentence_end:  # "Colon unremarkable"
        return bool(right[0]) and action != "–"
    # A speaker pauses after a sentence, but not within "the limitations period for claims".
    is_in_noun_phrase = not rules.determiners.isdisjoint(context.left[1:3])
    if action == "." and is_in_noun_phrase and right[0] in _LINKING_WORDS:
        return True
    return right[0] in _AUXILIARIES and right[1] not in _QUESTION_SUBJECTS and action != "–"
