"""ITN rules for years, dates and times."""

from asradapt.text.inverse_normalization.clause import DURATION_UNITS, Clause, Match
from asradapt.text.inverse_normalization.quantities import is_approximation
from asradapt.text.languages.rules import parse_word_set
from asradapt.text.number_parser import Number

_CENTURIES = range(13, 21)  # "twelve thirty" is more often a time than a year
_BEFORE_YEAR = parse_word_set("""in since of from to by until through before after year fiscal
    early late the our their its""")
_BEFORE_ESTIMATE = parse_word_set("about around maybe like roughly some probably")
_BEFORE_DATE = parse_word_set("on of since until from by before after is was for dated")
_VERB_MONTHS = ("may", "march")
_BEFORE_TIME = parse_word_set("at until till by from before after around since between")
_TIME_CUES = parse_word_set("""meet meeting appointment call arrive arrives arrived leave leaves
    left open opens close closes starts ends woke wake breakfast lunch dinner train flight alarm
    today tomorrow tonight yesterday morning afternoon evening night monday tuesday wednesday
    thursday friday saturday sunday""")
_MEASUREMENT_CUES = parse_word_set("""price priced prices cost costs sell sells sold selling buy
    bought trade trades trading shares stock rate weight weighs weighed pressure glucose sugar
    cholesterol dose score count level""")
_CUE_DISTANCE = 8
_FRENCH_BEFORE_TIME = parse_word_set("à vers dès jusqu'à")
_FRENCH_FRACTIONS = {"demie": 30, "quart": 15}


def _parse_year(clause: Clause, start: int) -> Number | None:
    """Parse "nineteen oh five" or "two thousand and nine", unless a unit follows."""
    century = clause.parse_below_100(start)
    rest = century and century.value in _CENTURIES and clause.parse_two_digits(century.end)
    year = clause.parse_cardinal(start)
    if century and rest:
        year = Number(100 * century.value + rest.value, rest.end)
    elif not year or not 2000 <= year.value < 2100:
        return None
    following = clause[year.end]
    is_duration = following.endswith("s") and following[:-1] in DURATION_UNITS
    if is_duration or clause.parse_unit(year.end) or clause.is_number_continued(year.end):
        return None
    return year


def match_year(clause: Clause, start: int) -> Match | None:
    century = clause.parse_below_100(start)
    if not century or century.value not in _CENTURIES:
        return None
    decade = clause[century.end]
    if decade.endswith("ties") and (tens := clause.parser.parse_cardinal([decade[:-3] + "y"], 0)):
        return Match(f"{century.value}{tens.value}s", century.end + 1)
    year = _parse_year(clause, start)
    if not year:
        return None
    previous = clause[start - 1]
    if is_approximation(*divmod(year.value, 100)):
        is_quantity = clause.is_counted_noun(year.end) or clause[year.end] == "of"
        has_context = previous in _BEFORE_YEAR
        is_recent = century.value == 20
        if previous in _BEFORE_ESTIMATE or (is_quantity and not (has_context and is_recent)):
            return None
        if not has_context and not is_recent:
            return None
    return Match(str(year.value), year.end)


def match_date(clause: Clause, start: int) -> Match | None:
    if clause[start] not in clause.rules.months:
        return None
    month, previous = clause[start].capitalize(), clause[start - 1]
    may_be_verb = clause[start] in _VERB_MONTHS and previous not in _BEFORE_DATE
    ordinal = clause.parser.parse_ordinal(clause.words, start + 1)
    cardinal = clause.parse_below_100(start + 1)
    if not ordinal and (year := _parse_year(clause, start + 1)):
        return Match(f"{month} {year.value}", year.end)
    # The tens alone are a candidate too: "june twenty two thousand nine".
    tens = clause.parser.parse_below_100(clause.words[start + 1 : start + 2], 0)
    for day in (ordinal, cardinal, tens and Number(tens.value, start + 2)):
        if day and 1 <= day.value <= 31 and (year := _parse_year(clause, day.end)):
            return Match(f"{month} {day.value}, {year.value}", year.end)
    day = ordinal or cardinal
    if day and 1 <= day.value <= 31:
        if ordinal:
            is_day = not (may_be_verb and day.value <= 2 and clause[day.end])  # "you may first ask"
        else:
            is_day = not may_be_verb and not clause.is_counted_noun(day.end)
        if is_day and previous != "in":  # "in June five were sold"
            return Match(f"{month} {day.value}", day.end)
    follows_day = previous == "of" and clause[start - 2] in clause.parser.ordinal_words
    return Match(month, start + 1) if follows_day else None


def _has_time_preposition(clause: Clause, start: int) -> bool:
    """Also true for the second time in "from nine thirty to ten forty five"."""
    index = start - 1
    if clause[index] in ("to", "and", "or") and clause.is_number_word(index - 1):
        index -= 1
        while start - index <= 4 and (clause.is_number_word(index) or clause[index] == "oh"):
            index -= 1
    return clause[index] in _BEFORE_TIME


def match_time(clause: Clause, start: int) -> Match | None:
    hour = clause.parse_below_100(start)
    if not hour or not 1 <= hour.value <= 12:
        return None
    minute = clause.parse_two_digits(hour.end)
    if minute and minute.value > 59:
        return None
    end = minute.end if minute else hour.end
    text = f"{hour.value}:{minute.value:02}" if minute else str(hour.value)
    for suffix_end in (end + 1, end + 2):
        suffix = "".join(clause.words[end:suffix_end]).replace(".", "")
        if suffix in ("am", "pm") and (clause[end], clause[end + 1]) != ("am", "i"):
            return Match(f"{text} {suffix[0]}.m.", suffix_end)
    if not minute or clause.is_counted_noun(end) or not _has_time_preposition(clause, start):
        return None
    if clause.has_nearby_word(start, _MEASUREMENT_CUES, _CUE_DISTANCE):
        return None
    # "At one twenty" may be 120.
    is_usual_time = hour.value > 5 or (hour.value > 2 and minute.value % 15 == 0)
    if is_usual_time or clause.has_nearby_word(start, _TIME_CUES, _CUE_DISTANCE):
        return Match(text, end)
    return None


def match_french_time(clause: Clause, start: int) -> Match | None:
    hour = clause.parse_below_100(start)
    if not hour or hour.value > 23 or clause[hour.end] not in ("heure", "heures"):
        return None
    end = hour.end + 1
    minute = clause.parse_below_100(end)
    if minute and 1 < minute.value < 60 and not clause.is_counted_noun(minute.end):
        return Match(f"{hour.value} h {minute.value:02}", minute.end)
    if clause[start - 1] not in _FRENCH_BEFORE_TIME or clause[end] in ("de", "moins") or minute:
        return None  # a duration: "à deux heures de route"
    if clause[end] == "et" and clause[end + 1] in _FRENCH_FRACTIONS:
        return Match(f"{hour.value} h {_FRENCH_FRACTIONS[clause[end + 1]]}", end + 2)
    return Match(f"{hour.value} h", end) if clause[end] != "et" else None
