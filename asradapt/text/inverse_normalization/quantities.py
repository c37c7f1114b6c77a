"""ITN rules for quantities: amounts, doses, money, ranges, ratios and ordinals."""

from asradapt.text.inverse_normalization.amounts import (
    Amount,
    append_decimals,
    parse_amount,
    parse_decimals,
    write_amount,
)
from asradapt.text.inverse_normalization.clause import (
    CURRENCY_SYMBOLS,
    DURATION_UNITS,
    Clause,
    Match,
    UnitMatch,
)
from asradapt.text.languages.rules import parse_word_set

# A number below ten is a digit after these: "page 4".
_LABELS = parse_word_set("""annex appendix article chapter class factor figure grade level phase
    psalm scene schedule section stage table tier title type volume page slide step item version
    line room paragraph numéro chapitre étape""")
_INDEXED_NOUNS = _LABELS | parse_word_set("day week month year number option no which")
# "Point" after these starts a decimal, as in "up point five percent".
_BEFORE_AMOUNT = parse_word_set("""about around approximately roughly only just is was were are be
    of by to at from than up down plus minus negative and or give take add grew rose fell""")
_POINT_MODIFIERS = parse_word_set("""boiling melting freezing dew set price data starting end low
    high main key bullet""")
_DEMONSTRATIVES = parse_word_set("this that some which what any")
_DOSE_SYMBOLS = parse_word_set("mg mcg g mL mEq mmol cc")
_ORDINAL_NOUNS = parse_word_set("""of street avenue floor century birthday anniversary annual
    amendment edition percentile president congress session district division time place day""")
_COMPOUNDS_WITH_ORDINAL = parse_word_set("party parties graders responders class degree hand")
_AFTER_HOUR = parse_word_set("am pm a.m. p.m. heure heures")
_SYSTOLIC_RANGE, _DIASTOLIC_RANGE = range(60, 281), range(30, 161)
_YEARS = range(1001, 2100)


def _parse_implied_hundreds(clause: Clause, start: int) -> Amount | None:
    """Parse "one twenty five" or "one oh four", which only the context shows to be one number."""
    hundreds = clause.parse_below_100(start)
    rest = hundreds and 0 < hundreds.value < 10 and clause.parse_two_digits(hundreds.end)
    if not hundreds or not rest:
        return None
    value = 100 * hundreds.value + rest.value
    return append_decimals(clause, Amount(str(value), value, rest.end))


def match_blood_pressure(clause: Clause, start: int) -> Match | None:
    upper = _parse_implied_hundreds(clause, start) or parse_amount(clause, start)
    if not upper or clause[upper.end] != "over":
        return None
    lower = _parse_implied_hundreds(clause, upper.end + 1) or parse_amount(clause, upper.end + 1)
    if not lower or not (upper.text + lower.text).isdigit():
        return None
    unit = clause.parse_unit(lower.end)
    if clause.is_counted_noun(lower.end) and not (unit and unit.symbol == "mmHg"):
        return None  # "ninety over sixty days"
    systolic, diastolic = int(upper.value), int(lower.value)
    if systolic in _SYSTOLIC_RANGE and diastolic in _DIASTOLIC_RANGE and systolic > diastolic:
        return write_amount(clause, lower._replace(digits=f"{systolic}/{diastolic}"), unit)
    return None


def match_implied_hundreds(clause: Clause, start: int) -> Match | None:
    """A plural unit rules out a count, as in "one twenty five milligram tablet"."""
    amount = _parse_implied_hundreds(clause, start)
    unit = amount and clause.parse_unit(amount.end)
    if not amount or not unit or not unit.is_plural or unit.symbol in CURRENCY_SYMBOLS:
        return None
    could_be_range = amount.value > 200 and 10 <= amount.value % 100 < 20  # "five ten miles"
    if could_be_range or clause[start - 1] in _INDEXED_NOUNS | clause.rules.determiners:
        return None
    return write_amount(clause, amount, unit)


def match_count_before_amount(clause: Clause, start: int) -> Match | None:
    """Keep the count of "two five hundred milligram tablets" as a word, apart from the dose."""
    count, amount = clause.parse_below_100(start), parse_amount(clause, start + 1)
    if not count or not 0 < count.value < 10 or not amount or 10 <= amount.value < 100:
        return None
    unit = clause.parse_unit(amount.end)
    noun = clause[unit.end] if unit and unit.symbol and not unit.is_plural else ""
    is_count = noun and noun not in clause.stop_words and (count.value > 1) == noun.endswith("s")
    return Match(None, start + 1) if is_count else None


def match_leading_decimal(clause: Clause, start: int) -> Match | None:
    """Tell "give point five milligrams" from "at this point five percent"."""
    decimals, end = parse_decimals(clause, start)
    if not decimals:
        return None
    previous, unit = clause[start - 1], clause.parse_unit(end)
    if previous in _DEMONSTRATIVES and clause[start - 2] == "at":
        return None
    is_noun = previous in _DEMONSTRATIVES | _POINT_MODIFIERS | clause.rules.determiners
    is_decimal = not previous or previous in _BEFORE_AMOUNT or unit and unit.symbol in _DOSE_SYMBOLS
    if is_noun or not is_decimal or not (unit or clause[end] == "percentage"):
        return Match(None, clause.find_number_end(start + 1))
    return write_amount(clause, Amount(f"0{decimals}", 0, end), unit)


def match_negative(clause: Clause, start: int) -> Match | None:
    if clause[start] not in ("minus", "moins") or clause.is_number_word(start - 1):
        return None
    amount = parse_amount(clause, start + 1)
    if not amount or clause[start - 1] in ("or", "ou", "au", "degrees", "degrés"):
        return None
    unit = clause.parse_unit(amount.end)
    is_temperature = clause[amount.end] in ("degrees", "degrés")
    is_signed = not start or clause[start - 1] in ("is", "was", "of", "to", "at", "equals")
    if not is_temperature and not (is_signed and (unit or not clause[amount.end])):
        return None
    text, end = write_amount(clause, amount, unit)
    return Match(f"-{text}", end)


def match_ordinal(clause: Clause, start: int) -> Match | None:
    number = clause.parser.parse_ordinal(clause.words, start)
    if not number:
        return None
    previous, last, following = clause[start - 1], clause[number.end - 1], clause[number.end]
    if not clause.is_english:
        if number.value == 1 and following in clause.rules.months:
            return Match("1er", number.end)
        return Match(f"{number.value}e" if number.value > 10 else None, number.end)
    if number.value <= 10 or (number.value % 100 == 0 and following == "of"):
        return Match(None, number.end)
    # "Thirty second timeout" and "twenty first responders" have a cardinal.
    if number.end > start + 1 and following and following not in _ORDINAL_NOUNS:
        if last == "second" and previous in ("a", "an") and following not in clause.stop_words:
            return Match(f"{number.value - 2}-second", number.end)
        has_determiner = previous in clause.rules.determiners or previous in ("her", "that")
        is_ambiguous = last == "second" or following in _COMPOUNDS_WITH_ORDINAL
        if following not in clause.stop_words and (is_ambiguous or not has_determiner):
            return Match(None, number.end)
    suffixes = {} if number.value % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}
    return Match(f"{number.value}{suffixes.get(number.value % 10, 'th')}", number.end)


def is_approximation(lower: int, upper: int) -> bool:
    """Whether two numbers in a row could be an estimate, as in "fifteen twenty minutes"."""
    is_round = lower % 5 == 0 and upper % 5 == 0 and lower < upper <= 2 * lower
    return is_round or upper - lower == 1 or (lower, upper) == (10, 12)


def match_approximation(clause: Clause, start: int) -> Match | None:
    lower = clause.parse_below_100(start)
    upper = lower and clause.parse_below_100(lower.end)
    if not lower or not upper or lower.value < 10 or not is_approximation(lower.value, upper.value):
        return None
    unit, noun = clause.parse_unit(upper.end), clause[upper.end]
    if noun.endswith("s") and noun[:-1] in DURATION_UNITS or unit and unit.symbol == "%":
        return write_amount(clause, Amount(f"{lower.value}, {upper.value}", 0, upper.end), unit)
    return None


def _parse_range_link(clause: Clause, start: int, end: int) -> str:
    link = clause[end]
    if link in ("and", "et"):
        return link if clause[start - 1] in ("between", "entre") else ""
    if link == "out":
        return "out of" if clause[end + 1] == "of" else ""
    return link if link in ("to", "or", "à", "ou") else ""


def _has_elided_multiplier(clause: Clause, lower: Amount, upper: Amount) -> bool:
    """Whether `lower` may lack a multiplier, as "five" does in "five to six hundred"."""
    multiplier = clause.parser.multipliers.get(clause[upper.end - 1 - bool(upper.scale)], 0)
    return not lower.scale and multiplier > 0 and 0 < lower.value < upper.value / multiplier


def match_range(clause: Clause, start: int) -> Match | None:
    lower = parse_amount(clause, start)
    link = lower and _parse_range_link(clause, start, lower.end)
    if not lower or not link or clause[start - 1] in _LABELS or clause[start] == "a":
        return None
    upper_start = lower.end + len(link.split())
    upper = parse_amount(clause, upper_start)
    if not upper or clause[upper_start] == "a" or clause.is_number_continued(upper.end):
        return None
    following = clause[upper.end]
    is_time = following in _AFTER_HOUR or following + clause[upper.end + 1] in ("am", "pm")
    if is_time or following in clause.parser.ordinal_words:
        return None
    if link == "to" and "ratio" in (clause[start - 2], clause[start - 1], clause[upper.end]):
        return Match(f"{lower.text}:{upper.text}", upper.end)
    if link != "out of" and _has_elided_multiplier(clause, lower, upper):
        return Match(None, upper.end)
    unit = clause.parse_unit(upper.end)
    if not unit and lower.is_small_integer and upper.is_small_integer:
        return None
    lower_text = _write_bare_amount(clause, lower, unit)
    upper_text, end = write_amount(clause, upper, unit)
    if not unit or not unit.symbol:
        upper_text = _write_bare_amount(clause, upper, unit)
    elif unit.symbol in CURRENCY_SYMBOLS and clause.is_english and link != "out of":
        is_ordered = lower.value < upper.value
        if lower.scale or is_ordered or (clause[start - 1] == "from" and not upper.scale):
            lower_text = unit.symbol + lower._replace(scale=lower.scale or upper.scale).text
    return Match(f"{lower_text} {link} {upper_text}", end)


def _write_bare_amount(clause: Clause, amount: Amount, unit: UnitMatch | None) -> str:
    """Omit the thousands separator from what is most likely a year."""
    is_year = amount.value in _YEARS and (amount.value >= 2000 or not clause.is_english)
    if is_year and not unit and not amount.scale and not clause[amount.end - 1][:1].isdigit():
        return amount.digits.replace("," if clause.is_english else " ", "")
    return amount.text


def _is_ambiguous_amount(clause: Clause, start: int, amount: Amount) -> bool:
    previous, unit = clause[start - 1], clause.parse_unit(amount.end)
    words = list(clause.words[start : amount.end])
    if words[0] == "a":  # "half a million dollars", "a hundred dollar bill", "a thousand thanks"
        is_article = not (unit.is_plural or unit.symbol == "%") if unit else len(words) == 2
        return is_article or previous in ("half", "of")
    if previous == "at" and words[:2] == ["one", "point"]:  # "at one point five people left"
        starts_clause = clause[start - 2] in ("", "and", "but", "so", "because")
        return starts_clause or not unit or clause[unit.end] == "of"
    if previous == "between" and "and" in words:  # "between one hundred and five thousand"
        return "and" not in clause.words[amount.end : amount.end + 3]
    return previous == "pour" and words[0] == "cent"


def match_quantity(clause: Clause, start: int) -> Match | None:
    amount = parse_amount(clause, start)
    if not amount:
        return None
    if _is_ambiguous_amount(clause, start, amount):
        return Match(None, amount.end)
    unit, previous, following = clause.parse_unit(amount.end), clause[start - 1], clause[amount.end]
    if unit and unit.symbol:
        return write_amount(clause, amount, unit)
    if following in DURATION_UNITS and clause.is_english and not amount.is_small_integer:
        if clause[amount.end + 1] == "old":
            return Match(f"{amount.text}-{following}-old", amount.end + 2)
        if previous in ("a", "an") and clause[amount.end + 1]:
            return Match(f"{amount.text}-{following}", amount.end + 1)
    if amount.is_small_integer and not (unit and unit.is_plural):
        is_label = previous in _LABELS and clause[start] not in ("un", "une")
        is_day = following in clause.rules.months and not clause.is_english and amount.value > 1
        if not is_label and not is_day:
            return None
    return Match(_write_bare_amount(clause, amount, unit), amount.end)
