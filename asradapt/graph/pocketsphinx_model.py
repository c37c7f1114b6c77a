"""Reading PocketSphinx's bundled dictionary and LM, and writing adapted replacements."""

import math
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pocketsphinx
from numpy.typing import NDArray

from asradapt.graph.adaptation import adapt_language_model, load_pronouncer
from asradapt.graph.cache_entries import LM_DIRECTORY, read_report, write_report
from asradapt.graph.kaldi.binary_reader import BinaryReader
from asradapt.graph.language import DEFAULT_RECIPE, DomainLanguage, Recipe
from asradapt.ngram.arpa import write_arpa
from asradapt.ngram.binary_format import load_binary_model, save_binary_model
from asradapt.ngram.corpus import create_vocabulary, encode_words
from asradapt.ngram.model import NgramModel
from asradapt.ngram.table_builder import NgramList, build_model
from asradapt.pronunciation.lexicon import Lexicon, Phones
from asradapt.system.cache import fingerprint_files, get_or_build_entry
from asradapt.system.temp_paths import create_temp_directory

ACOUSTIC_MODEL = Path(pocketsphinx.get_model_path("en-us/en-us"))
BASELINE_DICTIONARY = Path(pocketsphinx.get_model_path("en-us/cmudict-en-us.dict"))
BASELINE_LM = Path(pocketsphinx.get_model_path("en-us/en-us.lm.bin"))
DICTIONARY, BINARY_LM = "words.dict", "words.lm.bin"
MULTIWORD_SEPARATOR = "_"  # replaces the spaces in a multiword token
TRIE_MAGIC = b"Trie Language Model"
LOG10_PER_UNIT = math.log10(1.0001)
BIN_BITS = 16  # a probability or back-off weight is stored as a codebook index


@dataclass(frozen=True)
class PreparedSphinx:
    dictionary: Path
    binary_lm: Path
    first_pass_lm: NgramModel
    baseline_lm: NgramModel
    added_words: dict[str, str]
    notes: list[str]


def prepare_sphinx(language: DomainLanguage, recipe: Recipe = DEFAULT_RECIPE) -> PreparedSphinx:
    model_key = fingerprint_files([BASELINE_DICTIONARY, BASELINE_LM])

    def save_baseline_lm(directory: Path) -> None:
        save_binary_model(read_trie(BASELINE_LM), directory)

    def build_entry(directory: Path) -> None:
        lexicon, phone_names = read_dictionary(BASELINE_DICTIONARY)
        pronouncer = load_pronouncer(lexicon, model_key) if recipe.new_words else None
        model, additions = adapt_language_model(baseline_lm, pronouncer, language, recipe)
        save_binary_model(model, directory / LM_DIRECTORY)
        write_report(directory, additions.respellings, additions.notes)
        _write_dictionary(lexicon, additions.pronunciations, phone_names, directory / DICTIONARY)
        _write_binary_lm(model, directory / BINARY_LM)

    baseline_lm = load_binary_model(
        get_or_build_entry("sphinx-baseline", model_key, save_baseline_lm)
    )
    entry = get_or_build_entry(
        "sphinx", (model_key, language.key, recipe), build_entry, profile_key=language.key
    )
    report = read_report(entry)
    first_pass = load_binary_model(entry / LM_DIRECTORY)
    return PreparedSphinx(entry / DICTIONARY, entry / BINARY_LM, first_pass, baseline_lm, **report)


def read_dictionary(path: Path) -> tuple[Lexicon, list[str]]:
    """Read a CMU dictionary. Return its lexicon, and the name of each phone id."""
    lines = [line.split() for line in path.read_text("utf-8").splitlines() if line.strip()]
    names = ["", *sorted({phone for line in lines for phone in line[1:]})]
    get_phone_id = {name: index for index, name in enumerate(names)}.__getitem__
    entries = ((line[0].partition("(")[0], tuple(map(get_phone_id, line[1:]))) for line in lines)
    return Lexicon.from_entries(entries), names


def _write_dictionary(
    lexicon: Lexicon, additions: dict[str, list[Phones]], names: list[str], path: Path
) -> None:
    lines = BASELINE_DICTIONARY.read_text("utf-8").splitlines()
    for word, variants in additions.items():
        for count, phones in enumerate(variants, len(lexicon.get_pronunciations(word)) + 1):
            entry = word.replace(" ", MULTIWORD_SEPARATOR) + (f"({count})" if count > 1 else "")
            lines.append(" ".join([entry, *(names[phone] for phone in phones)]))
    path.write_bytes("\n".join([*lines, ""]).encode())


def _write_binary_lm(model: NgramModel, path: Path) -> None:
    """Write `model` in PocketSphinx's binary format, which loads much faster than ARPA."""
    words = [word.replace(" ", MULTIWORD_SEPARATOR) for word in model.words]
    pocketsphinx.set_loglevel("FATAL")
    with create_temp_directory() as directory:
        arpa, binary = directory / "words.arpa", directory / BINARY_LM
        write_arpa(NgramModel(words, model.tables[:3]), arpa)  # the decoder uses trigrams at most
        converted = pocketsphinx.NGramModel.readfile(str(arpa))
        converted.write(str(binary), pocketsphinx.NGramModel.str_to_type("bin"))
        shutil.copyfile(binary, path)
    read_trie(path)  # PocketSphinx does not notice a write that fails, as on a full disk


def read_trie(path: Path) -> NgramModel:
    """Read PocketSphinx's binary LM, a trie over reversed n-grams."""
    reader = BinaryReader(path)
    reader.check_condition(
        reader.read_bytes(len(TRIE_MAGIC)) == TRIE_MAGIC, "not a PocketSphinx language model"
    )
    counts = reader.read_array("<u4", *reader.read_struct("B")).tolist()
    reader.skip_bytes(4)  # unused quantization type
    bins = reader.read_array("<f4", (2 * len(counts) - 3) << BIN_BITS).reshape(-1, 1 << BIN_BITS)
    unigrams = reader.read_array(
        [("prob", "<f4"), ("backoff", "<f4"), ("next", "<u4")], counts[0] + 1
    )

    ngrams, children = np.arange(counts[0])[:, None], unigrams["next"].astype(np.int64)
    levels = [(ngrams, unigrams["prob"][:-1], unigrams["backoff"][:-1])]
    for order in range(2, len(counts) + 1):
        widths = [counts[0].bit_length(), BIN_BITS]
        if order < len(counts):
            widths += [BIN_BITS, counts[order].bit_length()]
        # The count in the header sets the size, but a few trailing records are unused.
        packed_bytes = reader.read_array(
            np.uint8, ((counts[order - 1] + 1) * sum(widths) + 7) // 8 + 8
        )
        fields = _unpack_records(packed_bytes, widths, int(children[-1]) + 1)
        ngrams = np.column_stack([fields[0][:-1], np.repeat(ngrams, np.diff(children), axis=0)])
        if order < len(counts):
            _, backoffs, probs, children = fields
            values = bins[2 * order - 4][probs[:-1]], bins[2 * order - 3][backoffs[:-1]]
        else:
            values = bins[-1][fields[1][:-1]], np.zeros(len(ngrams), np.float32)
        levels.append((ngrams, *values))

    vocabulary = create_vocabulary()
    ids = encode_words(vocabulary, reader.read_string().split("\0")[: counts[0]])
    unit = np.float32(LOG10_PER_UNIT)
    lists = [
        NgramList(ids[rows], probs * unit, backoffs * unit) for rows, probs, backoffs in levels
    ]
    return build_model(list(vocabulary), lists)


def _unpack_records(
    packed_bytes: NDArray[np.uint8], widths: list[int], count: int
) -> list[NDArray]:
    """Return the fields of `count` bit-packed records, least significant bit first."""
    unaligned_words = np.ndarray(len(packed_bytes) - 3, "<u4", packed_bytes.data, strides=(1,))
    bit_offsets = np.arange(count) * sum(widths)
    fields = []
    for width in widths:
        fields.append((unaligned_words[bit_offsets >> 3] >> (bit_offsets & 7)) & ((1 << width) - 1))
        bit_offsets = bit_offsets + width
    return fields
