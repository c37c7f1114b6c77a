"""Compiling for the real Vosk model, and for corrupt and unusual copies of it."""

import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from graph.graph_fixtures import (
    ModelCopy,
    build_domain_language,
    decode_with_vosk,
    encode_ngram_fst,
)

from asradapt.errors import AsradaptError
from asradapt.graph.kaldi import compiler, model_directory, openfst
from asradapt.graph.kaldi.model_directory import create_model_overlay
from asradapt.graph.kaldi.prepare import prepare_baseline_entry, prepare_model
from asradapt.pronunciation.lexicon import Lexicon


def build_loop_fst(inputs):
    """One state, which loops on each of these transition ids."""
    zeros = np.zeros(len(inputs), np.int64)
    return openfst.build_sorted_fst(
        0, np.zeros(1), [(zeros, openfst.make_arcs(inputs, 0, 1.0, zeros))]
    )


@pytest.fixture
def tiny_graph_model(model_copy):
    """The real acoustic model with a tiny graph that loads but has no recoverable lexicon."""
    graph = io.BytesIO()
    openfst.write_lookahead(build_loop_fst([1]), np.array([[0, 3, 4]]), 3, graph)
    model_copy.write_file(model_directory.LEXICON_GRAPH, graph.getvalue())
    model_copy.write_file(model_directory.GRAMMAR, encode_ngram_fst())
    return model_copy


def test_recompiled_baseline_graph_gives_baseline_transcripts(
    vosk_model, baseline_lm, example_audio, tmp_path
):
    baseline_entry, no_additions = prepare_baseline_entry(vosk_model), Lexicon.from_entries([])
    compiler.write_graph(
        vosk_model, baseline_entry, baseline_lm, baseline_lm, no_additions, tmp_path
    )
    recordings = [example_audio / f"{topic}-3.flac" for topic in ("finance", "software")]
    # The graphs have the same paths but distribute their costs differently. So widen the beam, and
    # disable silence weighting of the i-vector, which depends on the best partial path.
    options = {"beam": "13", "max-active": "7000", "endpoint.silence-phones": "5"}
    best_results = []
    for graph_dir in None, tmp_path:
        with create_model_overlay(vosk_model, graph_dir, options) as directory:
            # Kaldi's random dither would move the scores by what ran before in this process.
            model = ModelCopy(directory)
            model.write_file(
                "conf/mfcc.conf", model.read_file("conf/mfcc.conf") + b"\n--dither=0\n"
            )
            best_results.append(
                [result["alternatives"][0] for result in decode_with_vosk(directory, recordings, 2)]
            )
    for baseline, rebuilt in zip(*best_results, strict=True):
        assert rebuilt["text"] == baseline["text"] and len(baseline["result"]) > 10
        starts_s = [[word["start"] for word in result["result"]] for result in (baseline, rebuilt)]
        assert starts_s[1] == pytest.approx(starts_s[0], abs=0.1)
        assert rebuilt["confidence"] == pytest.approx(baseline["confidence"], abs=2)  # of 500


def test_complete_lexicon_is_recovered(baseline_lexicon, baseline_lm):
    assert set(baseline_lm.words[3:]) <= set(baseline_lexicon.words)
    assert set(baseline_lexicon.get_pronunciations("two")) <= set(
        baseline_lexicon.get_pronunciations("to")
    )
    assert len(baseline_lexicon.get_pronunciations("read")) == 2


@pytest.mark.parametrize(
    ("name", "corrupt"),
    [
        ("graph/Gr.fst", lambda content: content[:-9]),
        ("graph/HCLr.fst", lambda content: b""),
        ("graph/disambig_tid.int", lambda content: b"<html>"),
        ("am/final.mdl", lambda content: content[: len(content) // 2]),
        ("ivector/final.dubm", lambda content: content[:1000]),
        ("conf/model.conf", lambda content: content + b"--no-such-option=1\n"),
        ("conf/mfcc.conf", lambda content: content.replace(b"=40", b"=20")),  # fails when decoding
    ],
)
def test_corrupt_model_raises(tiny_graph_model, name, corrupt):
    tiny_graph_model.write_file(name, corrupt(tiny_graph_model.read_file(name)))
    with pytest.raises(AsradaptError, match="corrupt") as raised:
        prepare_model(tiny_graph_model.path, None)
    assert "\n" not in str(raised.value) and str(tiny_graph_model.path) in str(raised.value)


@pytest.mark.parametrize("name", ["graph/Gr.fst", "conf/model.conf", "am/final.mdl"])
def test_missing_file_is_named_in_error(model_copy, name):
    (model_copy.path / name).unlink()
    with pytest.raises(AsradaptError, match=name):
        prepare_model(model_copy.path, None)


def test_unrecoverable_lexicon_adapts_only_the_lm(tiny_graph_model):
    prepared = prepare_model(tiny_graph_model.path, build_domain_language("no no kubelet. no no."))
    [note] = prepared.notes
    assert "cannot take new words" in note and not prepared.added_words
    graph = (prepared.graph_dir / "HCLr.fst").read_bytes()
    assert graph == tiny_graph_model.read_file(model_directory.LEXICON_GRAPH)
    assert prepared.first_pass_lm.counts[1] > prepared.baseline_lm.counts[1]

    tiny_graph_model.write_file(
        model_directory.GRAMMAR, b""
    )  # corruption after caching is detected too
    with pytest.raises(AsradaptError, match="corrupt"):
        prepare_model(tiny_graph_model.path, None)


def test_static_graph_is_not_adapted(model_copy):
    graph = io.BytesIO()
    openfst.write_const(build_loop_fst([1, 2]), 0, graph, {"yes": 1})
    model_copy.write_file(model_directory.STATIC_GRAPH, graph.getvalue())
    prepared = prepare_model(model_copy.path, build_domain_language("yes."))
    assert prepared.graph_dir is prepared.first_pass_lm is None
    assert "static" in prepared.notes[0] and "rescores" in prepared.notes[0]
    assert prepare_model(model_copy.path, None).notes == []


def test_flat_model_layout_is_converted(tiny_graph_model):
    files = model_directory.list_model_files(tiny_graph_model.path)
    for name in set(model_directory.FLAT_FILES) & set(files):
        files[name].rename(tiny_graph_model.path / Path(name).name)
    for directory in "am", "conf", "graph":
        shutil.rmtree(tiny_graph_model.path / directory)
    assert prepare_model(tiny_graph_model.path, None).baseline_lm.words[3:] == ["yes", "no"]
    with create_model_overlay(tiny_graph_model.path, None, {"beam": "9"}) as directory:
        options = model_directory.read_model_options(model_directory.list_model_files(directory))
    assert options == model_directory.FLAT_OPTIONS | {"beam": "9"}
