import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from word_builders import build_engine_words, build_words, join_text

from asradapt.text.forms import WrittenForms
from asradapt.text.number_parser import get_number_parser
from asradapt.text.number_verbalizer import verbalize_integer
from asradapt.text.spoken import verbalize_text
from asradapt.text.written import write_words


def normalize(spoken, lang="en"):
    return join_text(write_words(build_words(spoken), WrittenForms.empty(lang), lang))


def parse_cases(table):
    """Each line is "spoken -> expected", or a spoken form that must stay unchanged."""
    rows = (line.strip().split(" -> ") for line in table.strip().splitlines())
    return [(row[0], row[-1]) for row in rows]


ENGLISH_CASES = """
    a hundred and five -> 105
    two hundred and three hundred -> 200 and 300
    one billion five hundred million -> 1,500,000,000
    two thousand people in two thousand nine -> 2000 people in 2009
    the point of a hundred things
    half a million dollars
    a few hundred and twenty
    at this point five percent of the users -> at this point 5% of the users
    point five per cent -> 0.5%
    lorazepam point five milligrams -> lorazepam 0.5 mg
    the boiling point five degrees higher
    at one point five people left
    growing at one point five percent -> growing at 1.5%
    one twenty five micrograms -> 125 mcg
    take one twenty five milligram tablet
    take two five hundred milligram tablets -> take two 500 mg tablets
    day one twenty milligrams
    the one ten years ago
    eight units every six hours -> 8 units every six hours
    two and a half milligrams per kilogram -> 2.5 mg/kg
    one twenty over eighty -> 120/80
    one forty two over one oh two -> 142/102
    ninety over sixty days -> 90 over 60 days
    heart rate is one oh four -> heart rate is 104
    three one oh eight point four five -> 3108.45
    two three four times
    fifty fifty
    above two thousand four's average
    minus five degrees -> -5 degrees
    ten minus five -> 10 minus five
    a sixty seven year old -> a 67-year-old
    a thirty second timeout -> a 30-second timeout
    the thirty second floor -> the 32nd floor
    the thirty second timeout
    twenty first responders
    the one hundred twenty first day -> the 121st day
    fifteen twenty minutes -> 15, 20 minutes
    about twenty thirty people
    in fifteen twenty -> in 1520
    our twenty twenty five results -> our 2025 results
    q one twenty seventeen -> Q1 2017
    five to six million dollars -> $5 million to $6 million
    between five and ten dollars -> between $5 and $10
    two to three hundred million dollars
    five to six hundred milligrams
    fifty to one hundred milligrams -> 50 to 100 mg
    a ratio of three to one -> a ratio of 3:1
    seven out of ten -> 7 out of 10
    fifteen hundred dollars -> $1,500
    seventy dollars sixty three -> $70.63
    five dollars twenty times -> $5 twenty times
    from nine thirty to ten forty five -> from 9:30 to 10:45
    glucose rose from one twenty to one forty
    it sells at nine fifty
    june six twenty nineteen -> June 6, 2019
    june twenty nineteen -> June 2019
    june twenty two thousand nine -> June 20, 2009
    in june five people left -> in June five people left
    the twenty fifth of may -> the 25th of May
    one eight hundred five five five zero one nine nine -> 1-800-555-0199
    call five five five oh one double two -> call 555-0122
    five five five oh one -> 55501
    room two twenty -> room 220
    ten dot zero dot one twenty dot four -> 10.0.120.4
    gate b twelve -> gate B12
    h one n one -> H1N1
    hepatitis c two years ago
    dana at example dot com -> dana@example.com
    write to d dot lee seven at example dot co dot uk -> write to d.lee7@example.co.uk
    she works at example dot com -> she works at example.com
    the dot com era
"""
FRENCH_CASES = """
    la version trois point six -> la version 3.6
    zéro virgule zéro cinq milligrammes -> 0,05 mg
    trois virgule cent vingt-cinq -> 3,125
    cinq à six millions d'euros -> 5 à 6 millions d'euros
    deux à trois cents grammes
    quinze vingt minutes
    vingt-deux trente-cinq
    cinquante cents
    les vingt et unièmes
    en deux mille vingt un homme est venu -> en 2020 un homme est venu
    cent pour cent -> 100 %
    vingt euros cinquante personnes -> 20 € cinquante personnes
    à huit heures et demie -> à 8 h 30
    à deux heures de route
    au moins dix degrés -> au moins 10 degrés
    il fait moins cinq degrés -> il fait -5 degrés
    le trois mai -> le 3 mai
    le cent onzième jour -> le 111e jour
    zéro un quatre-vingt-dix-neuf zéro zéro douze trente-quatre -> 01 99 00 12 34
    dana arobase example point fr -> dana@example.fr
"""


@pytest.mark.parametrize(("spoken", "expected"), parse_cases(ENGLISH_CASES))
def test_english(spoken, expected):
    assert normalize(spoken) == expected


@pytest.mark.parametrize(("spoken", "expected"), parse_cases(FRENCH_CASES))
def test_french(spoken, expected):
    assert normalize(spoken, "fr") == expected


@pytest.mark.parametrize(
    ("engine_text", "expected"),
    parse_cases("""
        Give 15 milligrams, then fifteen mg. -> Give 15 mg, then 15 mg.
        It took 2 hundred fifty or 1520 or 007.
        Come at nine thirty p.m. on June sixth. -> Come at 9:30 p.m. on June 6.
        It is 3 million dollars in 2019. -> It is $3 million in 2019.
        Write to Dana at example.com. -> Write to dana@example.com.
    """),
)
def test_engine_digits_are_kept(engine_text, expected):
    words = write_words(build_engine_words(engine_text), WrittenForms.empty("en"), "en")
    assert join_text(words) == expected


@settings(max_examples=200, derandomize=True)
@given(st.integers(0, 10**12 - 1) | st.integers(0, 3000), st.sampled_from(["en", "fr"]))
def test_parser_inverts_verbalizer(value, lang):
    spoken = verbalize_integer(value, lang).replace("-", " ").split()
    assert get_number_parser(lang).parse_cardinal(spoken, 0) == (value, len(spoken))


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.integers(0, 130) | st.integers(0, 10**7),
    st.sampled_from(["", "5", "05", "25"]),
    st.sampled_from(
        [("en", form) for form in ("{} mg", "${}", "{}%", "{} units", "{} km")]
        + [("fr", form) for form in ("{} mg", "{} €", "{} %")]
    ),
)
def test_verbalizing_a_written_quantity_gives_the_spoken_form(integer, decimals, template):
    lang, form = template
    digits = f"{integer:,}.{decimals}".rstrip(".")
    if lang == "fr":
        digits = digits.replace(",", " ").replace(".", ",")
    spoken = verbalize_text(form.format(digits), lang)
    assert verbalize_text(normalize(" ".join(spoken), lang), lang) == spoken


@settings(max_examples=500, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(1, 99), min_size=2, max_size=2),
    st.sampled_from(["took", "about", "at", "from", "in", "on day"]),
    st.sampled_from(["minutes", "people", "percent", "dollars", "days"]),
)
def test_two_adjacent_numbers_are_not_joined(values, before, after):
    first, second = values
    if first >= 20 and first % 10 == 0 and second < 10:
        return  # "twenty five" is one number
    spoken = " ".join([before, *(verbalize_integer(value, "en") for value in values), after])
    numbers = {int(digits) for digits in re.findall(r"\d+", normalize(spoken))}
    is_year = after == "people" and 13 <= first <= 20  # "in 1990 people"
    assert numbers <= {first, second} | ({100 * first + second} if is_year else set())


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.data(), st.sampled_from(["en", "fr"]))
def test_any_word_sequence_keeps_its_time_span(data, lang):
    other_words = """a b oh point virgule may june dollars euros percent p m to and over heures l'
        minus double dot com at room between half 12 3.5 year old milligrams"""
    vocabulary = st.sampled_from(sorted(get_number_parser(lang).vocabulary))
    spoken = data.draw(
        st.lists(vocabulary | st.sampled_from(other_words.split()), min_size=1, max_size=8)
    )
    words = build_words(" ".join(spoken))
    written = write_words(words, WrittenForms.empty(lang), lang)
    starts_s, ends_s = [word.start_s for word in written], [word.end_s for word in written]
    assert [*starts_s, words[-1].end_s] == [0.0, *ends_s]
