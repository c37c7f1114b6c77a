import shutil

import pytest
from graph.graph_fixtures import ModelCopy

from asradapt.graph.adaptation import load_pronouncer
from asradapt.graph.kaldi import compiler, model_directory
from asradapt.graph.kaldi.prepare import prepare_baseline_entry, prepare_model
from asradapt.pronunciation.lexicon import Lexicon


@pytest.fixture(scope="session")
def baseline_lm(vosk_model):
    return prepare_model(vosk_model, None).baseline_lm


@pytest.fixture(scope="session")
def baseline_lexicon(vosk_model):
    return Lexicon.load(prepare_baseline_entry(vosk_model) / compiler.LEXICON_FILE)


@pytest.fixture(scope="session")
def pronouncer(vosk_model, baseline_lexicon):
    return load_pronouncer(baseline_lexicon, prepare_baseline_entry(vosk_model).name)


@pytest.fixture
def model_copy(vosk_model, tmp_path):
    with model_directory.create_model_overlay(vosk_model, None, {}) as directory:
        return ModelCopy(shutil.copytree(directory, tmp_path / "model", symlinks=True))
