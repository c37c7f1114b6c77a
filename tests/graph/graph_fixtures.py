"""Small models and languages for the graph tests."""

import json
import struct
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import vosk

from asradapt.graph.kaldi import openfst
from asradapt.graph.language import DomainLanguage
from asradapt.ngram.corpus import Corpus
from asradapt.ngram.estimation import estimate_model
from asradapt.sound.files import read_audio
from asradapt.text.forms import WrittenForms


def build_lm(text, order=3):
    return estimate_model(Corpus.from_sentences(s.split() for s in text.split(".") if s), order)


def build_domain_language(text, hotwords=(), forms=None):
    """A language from lower-case text, with a full stop after each sentence."""
    counts = Counter(text.replace(".", " ").split())
    spellings = WrittenForms("en", {form.lower(): form for form in forms or ()})
    return DomainLanguage(
        key=repr((text, hotwords, forms)),
        lang="en",
        load_models=lambda: (build_lm(text), []),
        load_word_counts=lambda: dict(counts),
        load_written_forms=lambda: spellings.merge_hotwords(hotwords),
        hotwords=list(hotwords),
        topic_sizes=[counts.total()],
    )


def decode_with_vosk(model_dir, recordings, alternatives=0):
    """Return unmodified Vosk's JSON result for each of `recordings`."""
    vosk.SetLogLevel(-1)
    model, results = vosk.Model(str(model_dir)), []
    for recording in recordings:
        recognizer = vosk.KaldiRecognizer(model, 16000)
        recognizer.SetWords(True)
        recognizer.SetMaxAlternatives(alternatives)
        recognizer.AcceptWaveform(b"".join(read_audio(recording)))
        results.append(json.loads(recognizer.FinalResult()))
    return results


def encode_ngram_fst():
    """A bigram model over "yes" and "no", as OpenFst's `ngram` type lays it out."""

    def encode_bitmap(bits):
        return int(bits[::-1], 2).to_bytes(8, "little")

    def encode_numbers(type_code, *values):
        return struct.pack(f"<{len(values)}{type_code}", *values)

    def encode_costs(*probs):
        return encode_numbers("f", *-np.log(probs))

    # States: the empty history, <s>, "yes".
    return b"".join(
        [
            openfst._encode_header("ngram", 4, openfst.HAS_OUTPUT_SYMBOLS, 0, 1, 3, 0),
            openfst._encode_symbol_table({"yes": 1, "no": 2}),
            encode_numbers("Q", 3, 4, 2),
            *(encode_bitmap("1011000"), encode_bitmap("01101010"), encode_bitmap("101")),
            encode_numbers("i", -1, 0, 1, 0),
            encode_numbers("i", 1, 2, 1, 2),
            encode_costs(1, 0.4, 0.5, 1),
            encode_costs(0.2, 0.35),
            encode_costs(0.5, 0.3, 0.8, 0.4, 1),
        ]
    )


def encode_transition_model(phones):
    def encode_integers(*values):
        return b"".join(struct.pack("<Bi", 4, value) for value in values)

    tuples = b"".join(encode_integers(phone, 0, k, k) for k, phone in enumerate(phones))
    ids = 2 * len(phones) + 1
    return b"".join(
        [
            b"\0B<TransitionModel> <Topology> </Topology> <Tuples> ",
            encode_integers(len(phones)) + tuples,
            b"</Tuples> <LogProbs> FV " + encode_integers(ids) + bytes(4 * ids),
            b"</LogProbs> </TransitionModel> ",
        ]
    )


@dataclass
class ModelCopy:
    """A model made of links to the real one's files, any of which can be replaced."""

    path: Path

    def write_file(self, name, content):
        (self.path / name).parent.mkdir(exist_ok=True)
        (self.path / name).unlink(missing_ok=True)
        (self.path / name).write_bytes(content)

    def read_file(self, name):
        return (self.path / name).read_bytes()
