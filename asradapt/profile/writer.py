"""Estimating a profile's models, and writing its files into an empty directory."""

import gzip
import hashlib
import json
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from asradapt.errors import AsradaptError
from asradapt.ngram.arpa import write_arpa
from asradapt.ngram.corpus import Corpus
from asradapt.ngram.estimation import estimate_model
from asradapt.ngram.mixing import interpolate
from asradapt.ngram.model import EOS, SPECIAL_WORDS, NgramModel
from asradapt.ngram.morphology import MorphologicalModel
from asradapt.profile import store
from asradapt.profile.manifest import FileEntry, TopicEntry
from asradapt.profile.topic_corpus import TopicCorpus, split_chunks, validate_vocabulary_size
from asradapt.profile.training_data import TrainingData
from asradapt.system.parallel import map_in_processes
from asradapt.text.forms import WrittenForms
from asradapt.topics.model import TopicModel

PASSAGE_TOKENS = 400  # about a news story: the unit of retrieval during adaptation
PREBUILT_SAMPLE_WORD_COUNT = 20_000  # sampled from a prebuilt model to train the classifier


def write_profile_files(
    directory: Path, data: TrainingData, topic_corpus: TopicCorpus, lang: str, order: int
) -> list[TopicEntry]:
    """Write every file but the manifest, and return the manifest's topics."""
    prebuilt_models = data.prebuilt_models
    if conflicts := sorted(topic_corpus.segments.keys() & prebuilt_models.keys()):
        raise AsradaptError(
            f"topic {conflicts[0]!r} has both an ARPA file and documents. "
            "Give each its own directory."
        )
    corpus = topic_corpus.concatenate_segments()
    external_models = [*prebuilt_models.values(), *filter(None, [data.general_model])]
    _write_vocabulary(directory / store.VOCABULARY, corpus, external_models)

    def write_text_models() -> None:
        if not external_models:
            _write_morphology(directory / store.MORPHOLOGY, corpus, lang, order)
        _write_truecaser(directory / store.FORMS, data.documents, lang)

    def write_topic_files() -> None:
        _write_classifier(directory / store.CLASSIFIER, topic_corpus, data, lang)
        _write_documents(directory / store.DOCUMENTS, data.documents)

    # Two tasks of similar length; more would raise peak memory with the number of CPUs. They
    # precede the ARPA files, because polars's threads prevent forking.
    tasks = [write_text_models, write_topic_files]
    list(map_in_processes(lambda index: tasks[index](), range(len(tasks))))

    (directory / store.get_topic_filename(0)).parent.mkdir()
    entries, texts, start = [], [], 0
    for index, name in enumerate(sorted({*topic_corpus.segments, *prebuilt_models})):
        topic_texts = [ids for _, ids in topic_corpus.segments.get(name, [])]
        if model := prebuilt_models.get(name):
            entries.append(TopicEntry(name, 0, PREBUILT_SAMPLE_WORD_COUNT, ready_made=True))
        else:
            ids = corpus.ids[start : start + sum(map(len, topic_texts))]
            start += len(ids)
            model = estimate_model(Corpus(corpus.words, ids), order)
            entries.append(TopicEntry(name, len(topic_texts), int(np.count_nonzero(ids > EOS))))
        write_arpa(model, directory / store.get_topic_filename(index))
        texts += topic_texts
    general_model = data.general_model or _estimate_general_model(corpus, data, order)
    write_arpa(general_model, directory / store.GENERAL)
    np.savez(directory / store.PASSAGES, ids=corpus.ids, bounds=_compute_passage_offsets(texts))
    return entries


def compute_checksums(directory: Path, settings: object) -> tuple[dict[str, FileEntry], str]:
    """Return each file's size and checksum, and a digest of a decoding graph's inputs."""
    paths = sorted(path for path in directory.rglob("*") if path.is_file())
    files = {path.relative_to(directory).as_posix(): FileEntry.from_path(path) for path in paths}
    graph_inputs = [
        entry
        for name, entry in files.items()
        if name.endswith(".arpa") or name in (store.VOCABULARY, store.FORMS)
    ]
    return files, hashlib.sha256(msgspec.json.encode((settings, graph_inputs))).hexdigest()[:32]


def _estimate_general_model(corpus: Corpus, data: TrainingData, order: int) -> NgramModel:
    """Interpolate a model of all the text with each prebuilt topic, at equal weights."""
    models = list(data.prebuilt_models.values())
    if len(corpus.ids) or not models:
        models.append(estimate_model(corpus, order))
    return interpolate(models, [1 / len(models)] * len(models)) if len(models) > 1 else models[0]


def _write_vocabulary(path: Path, corpus: Corpus, external_models: Iterable[NgramModel]) -> None:
    counts = dict(zip(corpus.words, corpus.count_words().tolist(), strict=True))
    for model in external_models:
        counts |= {word: 0 for word in model.words if word not in counts}
    validate_vocabulary_size(len(counts), "the documents and ARPA files")
    lines = (f"{word}\t{count}\n" for word, count in counts.items() if word not in SPECIAL_WORDS)
    path.write_text("".join(lines), "utf-8", newline="\n")


def _compute_passage_offsets(texts: Sequence[NDArray[np.int32]]) -> NDArray[np.int64]:
    """Split each text into passages of about equal length, at sentence ends."""
    offsets = [0]
    for ids in texts:
        sentence_ends = np.flatnonzero(ids == EOS) + 1
        passage_count = max(1, round(len(ids) / PASSAGE_TOKENS))
        even_ends = np.arange(1, passage_count + 1) * len(ids) // passage_count
        passage_ends = np.unique(sentence_ends[np.searchsorted(sentence_ends, even_ends)])
        offsets += (offsets[-1] + passage_ends).tolist()
    return np.array(offsets, np.int64)


def _write_truecaser(path: Path, documents: Iterable[store.StoredDocument], lang: str) -> None:
    chunks = (chunk for document in documents for chunk in split_chunks(document.text))
    forms = WrittenForms.learn(chunks, lang)
    path.write_text(json.dumps(forms.to_json(), ensure_ascii=False), "utf-8")


def _write_morphology(path: Path, corpus: Corpus, lang: str, order: int) -> None:
    if morphology := MorphologicalModel.train_if_useful(corpus, lang, order):
        morphology.save(path)


def _write_classifier(directory: Path, corpus: TopicCorpus, data: TrainingData, lang: str) -> None:
    labels = [topic for topic, segments in corpus.segments.items() for _ in segments]
    texts = corpus.decode_segments(list(chain.from_iterable(corpus.segments.values())))
    for topic, model in data.prebuilt_models.items():
        first_id = len(SPECIAL_WORDS)
        unigram_probs = 10.0 ** model.tables[0].log10_prob[first_id:].astype(np.float64)
        sample = np.random.default_rng(0).choice(
            len(unigram_probs), PREBUILT_SAMPLE_WORD_COUNT, p=unigram_probs / unigram_probs.sum()
        )
        labels.append(topic)
        texts.append([model.words[first_id + index] for index in sample.tolist()])
    directory.mkdir()
    TopicModel.train(texts, labels, lang).save(directory)


def _write_documents(path: Path, documents: Iterable[store.StoredDocument]) -> None:
    with gzip.GzipFile(path, "wb", compresslevel=1, mtime=0) as file:
        for document in documents:
            file.write(json.dumps(msgspec.structs.asdict(document)).encode() + b"\n")
