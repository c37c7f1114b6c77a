"""French rules. Spoken words keep their accents, elisions and hyphens: l'état, vingt-deux."""

from asradapt.text.languages.rules import LanguageRules, parse_pairs, parse_units, parse_word_set

_MONTHS = "janvier février mars avril mai juin juillet août septembre octobre novembre décembre"

FRENCH = LanguageRules(
    code="fr",
    titles=parse_word_set("mm mme mmes mlle me dr pr mgr st ste cf env c.-à-d"),
    abbreviations=parse_word_set("""etc p pp art chap fig vol av apr bd boul tél éd ex hab janv févr
        avr juil sept oct nov déc j.-c"""),
    sentence_starters=parse_word_set("""à alors après au ce cela ces cette dans elle elles en et il
        ils je la le les mais nous on par pour puis si un une vous"""),
    non_final_words=parse_word_set("""le la les un une des du de à au aux et ou mais pour par dans
        sur avec que qui dont mon ma mes son sa ses notre votre ce cet cette ces très ne je"""),
    expansions=parse_pairs("""M.=monsieur, MM.=messieurs, Mr=monsieur, mme=madame, mmes=mesdames,
        mlle=mademoiselle, dr=docteur, Pr=professeur, Mgr=monseigneur, St=saint, Ste=sainte,
        bd=boulevard, env.=environ, c.-à-d=c'est-à-dire, n°=numéro, tél=téléphone, vs=versus"""),
    expansions_before_number=parse_pairs("""p.=page, pp.=pages, art.=article, chap.=chapitre,
        fig.=figure, vol.=volume, janv.=janvier, févr.=février, avr.=avril, juil.=juillet,
        oct.=octobre, nov.=novembre, déc.=décembre"""),
    symbols={
        **parse_pairs("&=et, +=plus, %=pour cent, §=paragraphe, ×=fois, ±=plus ou moins, #=numéro"),
        **parse_pairs("-=moins, /=par, .=point, ♯=sharp, –=à, °=degrés, St=saint"),
        "=": "égale",
    },
    units=parse_units("""%=pour cent/pour cent, mg=milligramme, μg=microgramme, g=gramme, kg=kilo,
        ml=millilitre, mL=millilitre, cl=centilitre, L=litre, km=kilomètre, m=mètre,
        cm=centimètre, mm=millimètre, m2=mètre carré/mètres carrés, ha=hectare, h=heure,
        km2=kilomètre carré/kilomètres carrés, km/h=kilomètre heure/kilomètres heure, min=minute,
        ms=milliseconde, Mo=mégaoctet, Go=gigaoctet, kW=kilowatt, MW=mégawatt,
        °=degré, °C=degré"""),
    currencies=parse_units("€=euro, $=dollar, £=livre, ¥=yen"),
    scales=parse_pairs("""million=million, millions=millions, milliard=milliard,
        milliards=milliards, k=mille, m=millions, md=milliards, mds=milliards"""),
    months=tuple(_MONTHS.split()),
    keeps_hyphens=True,
    name_titles=parse_pairs("monsieur=M., madame=Mme, docteur=Dr"),
    commands={
        **parse_pairs("""point=., point final=., point d'interrogation=?, point d'exclamation=!,
            deux points=:, deux-points=:, point virgule=;, point-virgule=;, tiret=–,
            points de suspension=..., trait d'union=-, ouvrez la parenthèse=(,
            ouvrir la parenthèse=(, fermez la parenthèse=), fermer la parenthèse=),
            ouvrez les guillemets=«, ouvrir les guillemets=«, fermez les guillemets=»,
            fermer les guillemets=», efface ça=undo, effacer ça=undo, effacez ça=undo,
            annule ça=undo, ouvrez le crochet=[, fermez le crochet=], ouvrir le crochet=[,
            fermer le crochet=], ouvrez l'accolade={, fermez l'accolade=},
            efface le dernier mot=delete_word, effacer le dernier mot=delete_word,
            effacez le dernier mot=delete_word, majuscule=capitalize,
            tout en majuscules=uppercase, activer les majuscules=uppercase_on,
            désactiver les majuscules=uppercase_off, épeler=spell, épelle=spell, épelez=spell,
            littéral=literal"""),
        "virgule": ",",
        "à la ligne": "\n",
        "nouvelle ligne": "\n",
        "nouveau paragraphe": "\n\n",
    },
    noun_commands=frozenset(["point", "deux points", "à la ligne", "nouvelle ligne"]),
    determiners=parse_word_set("""le la un une ce cette ces les au du aux des mon ma ton son sa
        notre votre leur chaque quel quelle d'un d'une aucun même"""),
    question_starts=parse_word_set("""est-ce qu'est-ce pourquoi comment combien avez-vous êtes-vous
        pouvez-vous voulez-vous peux-tu as-tu est-il faut-il peut-on quel_est quelle_est"""),
    scoring_equivalents=parse_pairs("pourcent=pour cent, vingts=vingt, cents=cent"),
    fillers=parse_word_set("euh heu hum"),
)
