"""The command that names the topics of documents."""

import json
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import click

from asradapt.cli import options
from asradapt.cli.output import print_skipped_files, print_table, sanitize_text

if TYPE_CHECKING:
    from asradapt.jobs.classify import DocumentTopic

NO_TOPIC = "(none fits)"
DECIMALS = 6
SHOWN_WORDS = 10


@click.command()
@click.argument("sources", nargs=-1, required=True, type=options.PATH, metavar="TEXT...")
@options.profile(required=True)
@click.option(
    "--method",
    type=click.Choice(["best", "unigram", "cache", "rule"]),
    default="best",
    help="The last three are those of Bigi's thesis.",
)
@click.option("--by-word", is_flag=True, help="Also follow the topic through each document.")
@options.as_json
def classify(
    sources: tuple[Path, ...], profile: Path, method: str, by_word: bool, as_json: bool
) -> None:
    """Say which of a profile's topics each document is about."""
    from asradapt.jobs.classify import classify

    result = classify(sources, profile, method=method, by_word=by_word)
    print_skipped_files(result.left_out)
    if as_json:
        for document in result.documents:
            click.echo(json.dumps(_to_json_record(document, by_word), ensure_ascii=False))
    else:
        print_table(
            ["Document", "Topic", "Probability"], map(_format_row, result.documents), left=3
        )
        for document in result.documents if by_word else []:
            click.echo(f"\n{sanitize_text(document.id)}")
            print_table(["From word", "Topic", "Words"], _format_topic_runs(document), left=3)
    if result.labeled_count:
        accuracy = result.correct_count / result.labeled_count
        counts = f"{result.correct_count:,} of {result.labeled_count:,} ({accuracy:.1%})"
        click.echo(f"{counts} labeled documents were classified correctly.", err=True)


def _to_json_record(document: DocumentTopic, by_word: bool) -> dict[str, object]:
    record: dict[str, object] = {
        "id": document.id,
        "topic": document.topic,
        "second": document.second,
        "scores": {topic: round(score, DECIMALS) for topic, score in document.scores.items()},
    }
    if by_word:
        record["words"] = [
            {
                "word": item.word,
                "topic": item.topic,
                "probability": round(item.probability, DECIMALS),
            }
            for item in document.words
        ]
    return record


def _format_row(document: DocumentTopic) -> list[str]:
    if document.topic is None:
        return [sanitize_text(document.id), NO_TOPIC, ""]
    probability = f"{document.scores[document.topic]:.2f}"
    if document.second:
        probability += f", or {document.second} {document.scores[document.second]:.2f}"
    return [sanitize_text(cell) for cell in (document.id, document.topic, probability)]


def _format_topic_runs(document: DocumentTopic) -> list[list[str]]:
    """A row for each run of words with one topic."""
    rows, position = [], 1
    for topic, run in groupby(document.words, key=lambda item: item.topic):
        words = [item.word for item in run]
        excerpt = " ".join(words[:SHOWN_WORDS]) + (" ..." if len(words) > SHOWN_WORDS else "")
        rows.append([str(position), sanitize_text(topic or "(not yet)"), excerpt])
        position += len(words)
    return rows
