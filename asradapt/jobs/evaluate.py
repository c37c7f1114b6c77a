"""`evaluate`: the WER of the baseline and the adapted recognizer, on speech with references."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from asradapt.engines.options import RecognizerOptions
from asradapt.errors import AsradaptError
from asradapt.evaluation.dataset import Sample, read_dataset
from asradapt.evaluation.decoding import create_dataset_recognizer, decode_samples, normalize_words
from asradapt.evaluation.html_report import write_report
from asradapt.evaluation.lambda_sweep import LambdaSweep
from asradapt.evaluation.results import Comparison, Evaluation
from asradapt.evaluation.wer import align_words, bootstrap_rate_interval
from asradapt.output.path_validation import validate_output_path
from asradapt.profile.store import Profile, to_profile
from asradapt.recognition.recognizer import Recognizer
from asradapt.system.paths import StrPath
from asradapt.text.documents import get_topic_key
from asradapt.text.scoring import comparable_words
from asradapt.text.spoken import spoken_sentences, verbalize_text
from asradapt.topics.tracker import TopicTracker

logger = logging.getLogger(__name__)

NO_TOPIC = "(none)"


def evaluate(
    source: StrPath, profile: Profile | StrPath, *, report: StrPath | None = None, **options: Any
) -> Evaluation:
    """`source` is a manifest or a directory. `options` are those of `Recognizer`."""
    profile = to_profile(profile)
    samples = _normalize_topic_names(read_dataset(source, profile.lang), profile)
    if not any(comparable_words(sample.text, profile.lang) for sample in samples):
        raise AsradaptError(f"{source}: the references have no words. Write the text of each.")
    if report and Path(report).suffix.lower() not in (".html", ".htm"):
        raise AsradaptError(f"{report}: the report is a web page. Give a name that ends in .html.")
    if report:
        validate_output_path(Path(report), [profile.path])
    adapted = create_dataset_recognizer(samples, profile, RecognizerOptions(**options))
    comparisons = list(_compare_recognizers(samples, adapted.create_baseline(), adapted, profile))
    evaluation = _summarize_comparisons(comparisons, adapted, profile)
    if report:
        write_report(evaluation, Path(report))
    return evaluation


def _normalize_topic_names(samples: list[Sample], profile: Profile) -> list[Sample]:
    """Spell topics as the profile does, so that "Law" matches "law"."""
    topics = {get_topic_key(name): name for name in profile.topics}
    other_names = {sample.topic for sample in samples if sample.topic} - set(profile.topics)
    spellings: dict[str | None, str] = {
        name: topic for name in other_names if (topic := topics.get(get_topic_key(name)))
    }
    if unknown := sorted(name for name in other_names if name not in spellings):
        logger.info("Not in the profile, so excluded from topic accuracy: %s", ", ".join(unknown))
    return [replace(sample, topic=spellings.get(sample.topic, sample.topic)) for sample in samples]


def _compare_recognizers(
    samples: Sequence[Sample], baseline: Recognizer, adapted: Recognizer, profile: Profile
) -> Iterator[Comparison]:
    baseline_hypotheses = [
        normalize_words(decoded.words, profile.lang)
        for decoded in decode_samples(baseline, samples, "Baseline")
    ]
    adapted_results = [
        (decoded.words, decoded.utterances, decoded.topic)
        for decoded in decode_samples(adapted, samples, "Adapted")
    ]
    for index, sample in enumerate(samples):
        if not index or sample.recording != samples[index - 1].recording:
            tracker = TopicTracker(profile.topic_model)
        tracker.advance(verbalize_text(sample.text, profile.lang))
        reference = comparable_words(sample.text, profile.lang)
        words, utterances, topic = adapted_results[index]
        yield Comparison(
            sample=sample,
            reference=reference,
            baseline=align_words(reference, baseline_hypotheses[index]),
            adapted=align_words(reference, normalize_words(words, profile.lang)),
            utterances=utterances,
            topic_text=tracker.topic,
            topic_dictated=topic,
        )


def _summarize_comparisons(
    comparisons: list[Comparison], adapted: Recognizer, profile: Profile
) -> Evaluation:
    word_counts = [len(comparison.reference) for comparison in comparisons]
    baseline_errors = [comparison.baseline.errors for comparison in comparisons]
    adapted_errors = [comparison.adapted.errors for comparison in comparisons]
    labeled = [
        comparison for comparison in comparisons if comparison.sample.topic in profile.topics
    ]
    confusion: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for comparison in labeled:
        confusion[str(comparison.sample.topic)][comparison.topic_dictated or NO_TOPIC] += 1

    def compute_accuracy(predictions: list[str | None]) -> float | None:
        pairs = zip(predictions, labeled, strict=True)
        correct_count = sum(topic == comparison.sample.topic for topic, comparison in pairs)
        return correct_count / len(labeled) if labeled else None

    assert adapted.components
    sweep = LambdaSweep()
    for comparison in comparisons:
        sample = comparison.sample
        if sentences := spoken_sentences(sample.text, profile.lang):
            topic = sample.topic if sample.topic in profile.topics else comparison.topic_text
            sweep.add_sentences(adapted.components, sentences, topic)
    return Evaluation(
        engine=adapted.name,
        words=sum(word_counts),
        wer_stock=sum(baseline_errors) / sum(word_counts),
        wer_adapted=sum(adapted_errors) / sum(word_counts),
        wer_stock_interval=bootstrap_rate_interval(baseline_errors, word_counts),
        wer_adapted_interval=bootstrap_rate_interval(adapted_errors, word_counts),
        ratio_interval=bootstrap_rate_interval(adapted_errors, baseline_errors),
        topic_accuracy_text=compute_accuracy([item.topic_text for item in labeled]),
        topic_accuracy_dictated=compute_accuracy([item.topic_dictated for item in labeled]),
        confusion={topic: dict(confusion[topic]) for topic in sorted(confusion)},
        sweep=sweep.compute_perplexities(),
        comparisons=comparisons,
    )
