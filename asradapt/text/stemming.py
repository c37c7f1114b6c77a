"""Stemming and stop word lists."""

from collections.abc import Sequence
from functools import cache

import Stemmer

from asradapt.text.languages.rules import parse_language_code

_STOP_WORDS = {
    "en": """a about above after again against all almost also although always am among an and
        another any anyone anything are aren't around as at be because been before being below
        between both but by can can't cannot could couldn't did didn't do does doesn't doing don't
        down during each either else enough even ever every few for from further get gets got had
        hadn't has hasn't have haven't having he he'd he'll he's her here hers herself him himself
        his how however i i'd i'll i'm i've if in into is isn't it it's its itself just least less
        let's many may me might more most much must my myself neither never no nor not now of off
        often oh on once only onto or other others our ours ourselves out over own per perhaps
        quite rather really said same say says shall she she'd she'll she's should shouldn't since
        so some something still such than that that's the their theirs them themselves then there
        there's therefore these they they'd they'll they're they've this those though through thus
        to too toward towards uh um under until up upon us very was wasn't we we'd we'll we're
        we've well were weren't what what's when where whether which while who who's whom whose why
        will with within without won't would wouldn't yes yet you you'd you'll you're you've your
        yours yourself
        zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
        fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty
        ninety hundred thousand""",
    "fr": """a à afin ai ainsi alors après as au aucun aucune aujourd'hui auquel aura aurait aussi
        autre autres aux avaient avait avant avec avez avoir avons ayant beaucoup bien c' c'est
        c'était ça car ce ceci cela celle celles celui cependant ces cet cette ceux chaque chez
        comme comment d' d'autres d'un d'une dans de déjà depuis des dès dit doit donc dont du elle
        elles en encore entre es est et étaient était étant été êtes être eu euh eux faire fait
        ici il ils j' j'ai jamais je jusqu' l' la là laquelle le lequel les leur leurs lors lorsque
        lui m' ma mais me même mêmes mes moi moins mon n' n'a n'est ne ni non nos notre nous on ont
        ou où oui par parce pas pendant peu peut plus pour pourquoi puis qu' qu'elle qu'il qu'ils
        qu'on quand que quel quelle quelque quelques qui quoi rien s' s'est s'il sa sans se selon
        sera serait ses si soit sommes son sont sous suis sur t' ta te tes toi ton toujours tous
        tout toute toutes très trop tu un une vers vos votre vous y
        zéro deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze seize
        vingt vingts trente quarante cinquante soixante cent cents mille dix-sept dix-huit
        dix-neuf quatre-vingt quatre-vingts""",
    "de": """aber alle als also am an auch auf aus bei bin bis da damit dann das dass dem den denn
        der des die diese diesem diesen dieser dieses doch du durch ein eine einem einen einer
        eines er es für hat hatte haben ich ihm ihn ihr ihre im in ist ja kann kein keine man mehr
        mich mir mit nach nicht noch nur ob oder schon sehr sein seine sich sie sind so über um und
        uns unter vom von vor war waren was weil wenn werden wie wir wird wo wurde zu zum zur""",
    "es": """a al algo ante antes así aunque como con cuando de del desde donde e el él ella ellos
        en entre era es esa ese eso esta está están este esto fue ha había han hasta hay la las le
        les lo los más me mi muy ni no nos o para pero por porque que qué se ser si sí sin sobre
        son su sus también te tiene todo todos tu un una uno y ya yo""",
    "ar": """في من على إلى الى عن أن ان إن أو او مع هذا هذه ذلك تلك التي الذي الذين ما لا لم لن قد
        كان كانت يكون هو هي هم كل بعد قبل بين حيث كما ثم حتى إذا اذا عند منذ غير أي به بها له لها
        فيه فيها منها أنه انه أنها و وفي ومن وقد وهو وهي ولا وأن وقال قال لكن خلال""",
}


def stem_words(words: Sequence[str], lang: str) -> list[str]:
    """Return the Snowball stem of each word, or the word itself if `lang` has no stemmer."""
    try:
        # A stemmer is cheap to create and not thread-safe. Its cache is slower than `stem_of`.
        stemmer = Stemmer.Stemmer(parse_language_code(lang), 0)
    except KeyError:
        return list(words)
    distinct = list(set(words))
    stem_of = dict(zip(distinct, stemmer.stemWords(distinct), strict=True))
    return [stem_of[word] or word for word in words]


@cache
def get_stop_words(lang: str) -> frozenset[str]:
    """Return function words and numbers, unstemmed; none if `lang` has no list."""
    return frozenset(_STOP_WORDS.get(parse_language_code(lang), "").split())
