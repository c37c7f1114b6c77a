"""Preparing a Vosk model for a profile, with each step cached."""

from dataclasses import dataclass, field
from pathlib import Path

from asradapt.graph.cache_entries import GRAPH_DIRECTORY, LM_DIRECTORY, read_report
from asradapt.graph.kaldi.model_directory import list_model_files
from asradapt.graph.language import DEFAULT_RECIPE, DomainLanguage, Recipe
from asradapt.ngram.binary_format import load_binary_model
from asradapt.ngram.model import NgramModel
from asradapt.system.cache import fingerprint_files, get_or_build_entry


@dataclass(frozen=True)
class PreparedModel:
    graph_dir: Path | None  # a complete graph/ directory; None for the baseline graph
    first_pass_lm: NgramModel | None  # the LM in the decoder's scores
    baseline_lm: NgramModel | None
    added_words: dict[str, str] = field(default_factory=dict)  # word to phonetic respelling
    notes: list[str] = field(default_factory=list)  # warnings for the user


def prepare_model(
    model_dir: Path, language: DomainLanguage | None, recipe: Recipe = DEFAULT_RECIPE
) -> PreparedModel:
    """Validate the model, and compile `language` into it as far as its architecture allows."""
    baseline_entry = prepare_baseline_entry(model_dir)
    if not (baseline_entry / LM_DIRECTORY).is_dir():
        return PreparedModel(
            None, None, None, notes=read_report(baseline_entry)["notes"] if language else []
        )
    baseline_lm = load_binary_model(baseline_entry / LM_DIRECTORY)
    if language is None or not recipe.first_pass:
        return PreparedModel(None, baseline_lm, baseline_lm)

    def build_entry(directory: Path) -> None:
        from asradapt.graph.kaldi.compiler import compile_graph

        compile_graph(model_dir, baseline_entry, baseline_lm, language, recipe, directory)

    entry = get_or_build_entry(
        "graph", (baseline_entry.name, language.key, recipe), build_entry, profile_key=language.key
    )
    return PreparedModel(
        entry / GRAPH_DIRECTORY,
        load_binary_model(entry / LM_DIRECTORY),
        baseline_lm,
        **read_report(entry),
    )


def prepare_baseline_entry(model_dir: Path) -> Path:
    """Return the cache entry with the LM and lexicon extracted from `model_dir`."""

    def build_entry(directory: Path) -> None:
        from asradapt.graph.kaldi.compiler import extract_baseline  # only on a cache miss

        extract_baseline(model_dir, directory)

    return get_or_build_entry(
        "baseline", fingerprint_files(list_model_files(model_dir).values()), build_entry
    )
