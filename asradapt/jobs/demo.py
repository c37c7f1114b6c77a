"""`demo`: the main job, on the examples that come with the package."""

import logging
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asradapt.jobs.evaluate import Evaluation, evaluate
from asradapt.profile.training import train
from asradapt.text.written import write_utterance

log = logging.getLogger(__name__)

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries lms/ and audio/ inside the package; in a checkout they lie beside it.
EXAMPLES = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parent


@dataclass(frozen=True)
class Demo:
    evaluation: Evaluation
    written: list[str]  # each adapted transcript, as `transcribe` would write it


def demo(**options: Any) -> Demo:
    """Transcribe the example recordings without and with a profile of the example texts.

    `options` are those of `evaluate`.
    """
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        profile = train(EXAMPLES / "lms", Path(directory, "profile")).profile
        word_count = sum(topic.words for topic in profile.manifest.topics)
        log.info("Trained on %s words about %s.", f"{word_count:,}", ", ".join(profile.topics))
        evaluation = evaluate(EXAMPLES / "audio", profile, **options)
        hypotheses = (
            [word for utterance in comparison.utterances for word in utterance.words]
            for comparison in evaluation.comparisons
        )
        written = (write_utterance(words, profile.forms, profile.lang) for words in hypotheses)
        return Demo(evaluation, [" ".join(word.text for word in words) for words in written])
