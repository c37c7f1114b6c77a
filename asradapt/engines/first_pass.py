"""What the engines with a compiled graph, Vosk and PocketSphinx, have in common."""

from asradapt.adapt.rescoring import FirstPass, Weights
from asradapt.decoding.nbest_verification import NbestVerifier
from asradapt.engines.options import RecognizerOptions
from asradapt.graph.hotword_boosting import compute_command_probs
from asradapt.graph.language import DomainLanguage
from asradapt.ngram.model import NgramModel
from asradapt.profile.store import Profile


def select_domain_language(
    options: RecognizerOptions, profile: Profile | None
) -> DomainLanguage | None:
    """Return what to compile into the graph, or None to keep the baseline graph."""
    if profile:
        return profile.get_user_language()
    if options.recipe and options.recipe.spoken_commands:
        return DomainLanguage.create_empty(options.effective_lang)
    return None


def create_verified_first_pass(
    lm: NgramModel | None,
    baseline_lm: NgramModel | None,
    weights: Weights,
    lm_scale: float,
    options: RecognizerOptions,
) -> FirstPass:
    """Describe scores that include `lm` with the weight `lm_scale`."""
    lang = options.effective_lang
    has_commands = options.recipe and options.recipe.spoken_commands
    commands = compute_command_probs(lang) if has_commands else {}
    return FirstPass(
        lm,
        baseline_lm,
        weights,
        verify_hypothesis=NbestVerifier(lm, baseline_lm, lm_scale, lang).verify_hypothesis,
        boosted_words=frozenset(word for command in commands for word in command),
    )
