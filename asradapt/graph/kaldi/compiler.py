"""Extracting a Vosk model's LM and lexicon, and compiling an adapted decoding graph."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from asradapt.graph.adaptation import adapt_language_model, load_pronouncer
from asradapt.graph.cache_entries import GRAPH_DIRECTORY, LM_DIRECTORY, read_report, write_report
from asradapt.graph.kaldi import model_directory
from asradapt.graph.kaldi.binary_reader import CorruptModelError, UnsupportedModelError
from asradapt.graph.kaldi.grammar_fst import read_grammar, write_grammar
from asradapt.graph.kaldi.hcl_reader import ContextTable, recover_lexicon
from asradapt.graph.kaldi.hcl_writer import write_lexicon_graph
from asradapt.graph.kaldi.openfst import Fst, read_lookahead
from asradapt.graph.kaldi.transition_model import (
    TransitionModel,
    read_disambiguation_ids,
    read_transition_model,
    read_word_positions,
)
from asradapt.graph.kaldi.validation import require_files, run_load_test
from asradapt.graph.language import DomainLanguage, Recipe
from asradapt.ngram.binary_format import load_binary_model, save_binary_model
from asradapt.ngram.model import LOG10_ZERO, SPECIAL_WORDS, UNK, NgramModel
from asradapt.pronunciation.g2p import UnsupportedScriptError
from asradapt.pronunciation.lexicon import Lexicon

LEXICON_FILE = "lexicon.npz"
CONTEXTS_FILE = "contexts.npz"
LABELS_FILE = "labels.json"
MIN_RECOVERED_FRACTION = 0.99  # of the LM's vocabulary; less means that the traversal failed


def extract_baseline(model_dir: Path, output_directory: Path) -> None:
    """Validate `model_dir`, and save its LM and lexicon in `output_directory` if possible."""
    files = model_directory.list_model_files(model_dir)
    require_files(model_dir, files)
    notes = []
    try:
        symbols = _save_language_model(files, output_directory)
    except UnsupportedModelError as reason:
        notes.append(
            f"{model_dir.name} cannot be recompiled: {reason}. The profile only rescores its "
            "n-best lists, and adds no words. Use a small or lgraph model from the Vosk site."
        )
        if model_directory.STATIC_GRAPH not in files:
            with suppress(UnsupportedModelError):
                _read_lexicon_graph(files)  # validates the file
    else:
        try:
            _save_lexicon(files, symbols, output_directory)
        except UnsupportedModelError as reason:
            notes.append(_format_fixed_vocabulary_note(model_dir, reason))
    run_load_test(model_dir, files)
    write_report(output_directory, {}, notes)


def _format_fixed_vocabulary_note(model_dir: Path, reason: Exception) -> str:
    return (
        f"{model_dir.name} cannot take new words: {reason}. "
        "The profile's language model still applies to the words that it has."
    )


def _save_language_model(files: dict[str, Path], output_directory: Path) -> dict[int, str]:
    """Save the baseline LM, and return the word of each label."""
    if model_directory.STATIC_GRAPH in files:
        raise UnsupportedModelError("its graph is static (HCLG.fst)")
    baseline_lm, symbols = read_grammar(
        files[model_directory.GRAMMAR], files.get(model_directory.WORDS)
    )
    if any(name.startswith(("rescore/", "rnnlm/")) for name in files):
        raise UnsupportedModelError("it rescores with language models of its own")
    save_binary_model(baseline_lm, output_directory / LM_DIRECTORY)
    labels = {word: label for label, word in symbols.items() if label}
    (output_directory / LABELS_FILE).write_text(json.dumps(labels), "utf-8")
    return symbols


def _read_lexicon_graph(files: dict[str, Path]) -> tuple[Fst, TransitionModel]:
    graph = read_lookahead(files[model_directory.LEXICON_GRAPH])
    transitions = read_transition_model(files[model_directory.ACOUSTIC_MODEL])
    # The decoder would use any other input label as an index, unchecked.
    inputs = graph.arcs["input"]
    allowed = read_disambiguation_ids(files[model_directory.DISAMBIGUATION_IDS])
    if not set(inputs[inputs > transitions.id_count].tolist()).issubset(allowed):
        raise CorruptModelError(
            files[model_directory.LEXICON_GRAPH], "it does not match the acoustic model"
        )
    return graph, transitions


def _save_lexicon(files: dict[str, Path], symbols: dict[int, str], output_directory: Path) -> None:
    graph, transitions = _read_lexicon_graph(files)
    if model_directory.WORD_BOUNDARIES not in files:
        raise UnsupportedModelError("it has no word_boundary.int")
    positions = read_word_positions(files[model_directory.WORD_BOUNDARIES])
    lexicon, contexts = recover_lexicon(graph, transitions, positions, symbols)
    words = load_binary_model(output_directory / LM_DIRECTORY).words[len(SPECIAL_WORDS) :]
    if len(set(words).intersection(lexicon.words)) < MIN_RECOVERED_FRACTION * len(words):
        raise UnsupportedModelError("its lexicon could not be recovered completely")
    contexts.save(output_directory / CONTEXTS_FILE)
    lexicon.save(output_directory / LEXICON_FILE)


def compile_graph(
    model_dir: Path,
    baseline_entry: Path,
    baseline_lm: NgramModel,
    language: DomainLanguage,
    recipe: Recipe,
    output_directory: Path,
) -> None:
    """Write the adapted graph, its LM and a report to `output_directory`."""
    notes = read_report(baseline_entry)["notes"] if recipe.new_words else []
    lexicon = (
        Lexicon.load(baseline_entry / LEXICON_FILE)
        if (baseline_entry / LEXICON_FILE).exists()
        else None
    )
    pronouncer = None
    if lexicon and recipe.new_words:
        try:
            pronouncer = load_pronouncer(lexicon, baseline_entry.name)
        except UnsupportedScriptError as reason:
            notes.append(_format_fixed_vocabulary_note(model_dir, reason))
    model, additions = adapt_language_model(baseline_lm, pronouncer, language, recipe)
    save_binary_model(model, output_directory / LM_DIRECTORY)
    write_report(output_directory, additions.respellings, notes + additions.notes)
    write_graph(
        model_dir,
        baseline_entry,
        baseline_lm,
        model,
        additions.lexicon,
        output_directory / GRAPH_DIRECTORY,
    )


def write_graph(
    model_dir: Path,
    baseline_entry: Path,
    baseline_lm: NgramModel,
    model: NgramModel,
    additions: Lexicon,
    graph_dir: Path,
) -> None:
    """Write a complete graph/ directory for the LM `model` and the lexicon `additions`."""
    files = model_directory.list_model_files(model_dir)

    def create_output_path(name: str) -> Path:
        path = graph_dir / name.removeprefix("graph/")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    for name in {model_directory.DISAMBIGUATION_IDS, model_directory.WORD_BOUNDARIES}.intersection(
        files
    ):
        shutil.copyfile(files[name], create_output_path(name))
    if (baseline_entry / LEXICON_FILE).exists():
        lexicon = Lexicon.load(baseline_entry / LEXICON_FILE) + additions
        contexts = ContextTable.load(baseline_entry / CONTEXTS_FILE)
        labels = write_lexicon_graph(
            lexicon, contexts, create_output_path(model_directory.LEXICON_GRAPH)
        )
    else:
        shutil.copyfile(
            files[model_directory.LEXICON_GRAPH], create_output_path(model_directory.LEXICON_GRAPH)
        )
        labels = json.loads((baseline_entry / LABELS_FILE).read_bytes())
    with_unknown = bool(baseline_lm.tables[0].log10_prob[UNK] > LOG10_ZERO)
    write_grammar(
        model, labels, create_output_path(model_directory.GRAMMAR), with_unknown=with_unknown
    )
