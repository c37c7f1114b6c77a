"""Engine-independent adaptation: lexicon additions and the first-pass LM."""

import logging
from dataclasses import replace

from asradapt.graph.first_pass_lm import build_first_pass_lm
from asradapt.graph.language import DomainLanguage, Recipe
from asradapt.graph.oov_words import LexiconAdditions, select_lexicon_additions
from asradapt.ngram.model import NgramModel
from asradapt.pronunciation.g2p import G2pModel
from asradapt.pronunciation.lexicon import Lexicon
from asradapt.pronunciation.pronouncer import Pronouncer
from asradapt.system.cache import get_or_build_entry

log = logging.getLogger(__name__)


def adapt_language_model(
    baseline_lm: NgramModel, pronouncer: Pronouncer | None, language: DomainLanguage, recipe: Recipe
) -> tuple[NgramModel, LexiconAdditions]:
    """With no pronouncer, no words are added."""
    log.info("Compiling the profile into the recognizer. This is done once.")
    additions = (
        select_lexicon_additions(language, pronouncer, baseline_lm)
        if pronouncer
        else LexiconAdditions()
    )
    multiword_tokens = [
        replace(entry, spoken=(" ".join(entry.spoken),)) for entry in additions.multiword_entries
    ]
    hotwords = [*language.hotwords, *multiword_tokens]
    lexicon = pronouncer.lexicon + additions.lexicon if pronouncer else None
    return build_first_pass_lm(baseline_lm, language, hotwords, recipe, lexicon), additions


def load_pronouncer(lexicon: Lexicon, lexicon_key: object) -> Pronouncer:
    """Return a pronouncer for `lexicon`. Its G2P model is cached under `lexicon_key`."""
    entry = get_or_build_entry(
        "g2p", lexicon_key, lambda directory: G2pModel.train(lexicon).save(directory)
    )
    return Pronouncer(lexicon, G2pModel.load(entry))
