"""English rules. Spoken words are spelled as in Vosk's US English model."""

from asradapt.text.languages.rules import LanguageRules, parse_pairs, parse_units, parse_word_set

_MONTHS = "january february march april may june july august september october november december"
_DAYS = "monday tuesday wednesday thursday friday saturday sunday"
_NAMES = f"i i'm i'll i've i'd english french american {_DAYS} {_MONTHS}"
_ASKING_VERBS = "is are was were do does did can could will would should has have shall may"
_SUBJECTS = "i you he she it we they there"

ENGLISH = LanguageRules(
    code="en",
    titles=parse_word_set("""mr mrs ms messrs dr prof rev hon gen col capt lt sgt gov sen rep mme
        mlle mt vs v cf e.g i.e viz approx"""),
    abbreviations=parse_word_set("""st jr sr inc ltd co corp bros etc al no nos fig figs eq vol vols
        p pp ch chap sec art dept est ave blvd rd ft jan feb mar apr jun jul aug sep sept oct nov
        dec ph.d ed eds ibid id cir ct app supp stat tbsp tsp oz lb lbs"""),
    sentence_starters=parse_word_set("""a after all also an and as at but for he her here his how
        however i if in it its my now of on our she so that the their then there these they this
        those to we what when while why with yet you"""),
    non_final_words=parse_word_set("""a an the of and or but nor to for with from by at into than my
        your our their its whose very mr mrs"""),
    expansions=parse_pairs("""dr=doctor, Prof=professor, Capt=captain, Lt=lieutenant, Sgt=sergeant,
        Col.=colonel, Gen.=general, Gov.=governor, Sen.=senator, Rep.=representative,
        Rev.=reverend, Mt=mount, Mme=madame, Mlle=mademoiselle, Jr=junior, Sr=senior, St=street,
        Ave.=avenue, Blvd=boulevard, Rd=road, ltd=limited, dept=department, vs=versus, v.=versus,
        e.g=for example, i.e=that is, approx=approximately, a.m=am, p.m=pm, ph.d=phd, ok=okay,
        US=u s, IT=i t, &c=etc, w/=with, w/o=without, e-mail=email, e-mails=emails, to-day=today,
        to-morrow=tomorrow, to-night=tonight, tbsp=tablespoon, tsp=teaspoon"""),
    expansions_before_number=parse_pairs("""no.=number, №=number,
        nos.=numbers, fig.=figure, eq.=equation, vol.=volume,
        p.=page, pp.=pages, ch.=chapter, chap.=chapter, sec.=section, art.=article, jan=january,
        feb=february, mar=march, apr=april, jun=june, jul=july, aug=august, sep=september,
        sept=september, oct=october, nov=november, dec=december"""),
    symbols={
        **parse_pairs("&=and, +=plus, %=percent, §=section, ×=times, ±=plus or minus, #=number"),
        **parse_pairs("-=minus, /=per, .=dot, ♯=sharp, –=to, °=degrees, St=saint"),
        "=": "equals",
    },
    units=parse_units("""%=percent/percent, mg=milligram, mcg=microgram, μg=microgram, g=gram,
        kg=kilogram, ml=milliliter, mL=milliliter, dL=deciliter, dl=deciliter, L=liter,
        mmol=millimole, mEq=milliequivalent, mmHg=millimeter of mercury/millimeters of mercury,
        bpm=beat per minute/beats per minute, km=kilometer, m=meter, cm=centimeter, mm=millimeter,
        nm=nanometer, μm=micrometer, m2=square meter, km2=square kilometer,
        ft=foot/feet, lb=pound, lbs=pound, oz=ounce, tbsp=tablespoon, tsp=teaspoon,
        mph=mile per hour/miles per hour, ms=millisecond, sec=second, min=minute, h=hour, hr=hour,
        hrs=hour, Hz=hertz/hertz, kHz=kilohertz/kilohertz, MHz=megahertz/megahertz,
        GHz=gigahertz/gigahertz, kB=kilobyte, KB=kilobyte, MB=megabyte, GB=gigabyte, TB=terabyte,
        kW=kilowatt, MW=megawatt, kWh=kilowatt hour, bps=basis point, ¢=cent, °=degree,
        °C=degree celsius/degrees celsius, °F=degree fahrenheit/degrees fahrenheit"""),
    currencies=parse_units("$=dollar, €=euro, £=pound, ¥=yen/yen, ₹=rupee"),
    scales=parse_pairs("""thousand=thousand, million=million, billion=billion, trillion=trillion,
        k=thousand, m=million, mm=million, mn=million, b=billion, bn=billion, tn=trillion"""),
    months=tuple(_MONTHS.split()),
    numbered_labels=parse_word_set("""act annex appendix article book canto chapter class factor
        figure grade level part phase psalm scene schedule section stage table tier title type
        volume war"""),
    keeps_accents=False,
    default_spellings={
        **{word: word.capitalize() for word in _NAMES.split() if word not in ("march", "may")},
        **parse_pairs("mr=Mr., mrs=Mrs., ms=Ms., missus=Mrs., u s=U.S., etc=etc."),
    },
    name_titles=parse_pairs(
        "doctor=Dr., dr=Dr., mister=Mr., professor=Professor, saint=St., miss=Miss"
    ),
    commands={
        **parse_pairs("""period=., full stop=., question mark=?, exclamation mark=!, colon=:,
            exclamation point=!, semicolon=;, semi colon=;, dash=–, hyphen=-, dot dot dot=...,
            open parenthesis=(, close parenthesis=), open paren=(, close paren=), open bracket=[,
            close bracket=], open square bracket=[, close square bracket=], open brace={,
            close brace=}, open parentheses=(, close parentheses=), open quote=“, close quote=”,
            end quote=”, open quotes=“, close quotes=”, scratch that=undo,
            delete last word=delete_word, capitalize=capitalize, capitalize that=capitalize_last,
            all caps=uppercase, all caps that=uppercase_last, all caps on=uppercase_on,
            all caps off=uppercase_off, spell=spell, literal=literal"""),
        "comma": ",",
        "new line": "\n",
        "newline": "\n",
        "new paragraph": "\n\n",
    },
    noun_commands=frozenset(["period", "colon", "dash", "new line", "full stop"]),
    determiners=parse_word_set("""a an the this each every any my your his its our their same which
        whose another per"""),
    question_starts=frozenset(
        [f"{verb}_{subject}" for verb in _ASKING_VERBS.split() for subject in _SUBJECTS.split()]
        + [
            f"{asking}_{verb}"
            for asking in ("what", "why", "how", "where", "when", "who")
            for verb in _ASKING_VERBS.split()
        ]
        + ["how_many", "how_much", "what_about", "how_about"]
    )
    - {"do_it", "have_it"},
    scoring_equivalents=parse_pairs("""mister=mr, missus=mrs, dr=doctor, ok=okay, vs=versus,
        jr=junior, etcetera=etc, et cetera=etc, per cent=percent, alright=all right,
        can not=cannot"""),
    fillers=parse_word_set("uh um er ah hmm mm mhm"),
)
