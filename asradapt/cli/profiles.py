"""The commands that make and describe a profile."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asradapt.cli import options
from asradapt.cli.output import print_json, print_skipped_files, print_table, sanitize_text

if TYPE_CHECKING:
    from asradapt.jobs.info import TopicInfo
    from asradapt.profile.manifest import TopicEntry

MAX_DISPLAYED_WORDS = 30
MAX_DISPLAYED_KEYWORDS = 5
MAX_DISPLAYED_CHANGES = 10


@click.command()
@click.argument("sources", nargs=-1, type=options.PATH, metavar="SOURCE...")
@click.option("-o", "--output", required=True, type=options.PATH, help="The profile's directory.")
@click.option("--words", type=options.PATH, help="A list of words or phrases, one a line.")
@click.option("--update", is_flag=True, help="Add to the existing profile.")
@click.option("--overwrite", is_flag=True, help="Replace the existing profile and all it stores.")
@click.option(
    "--remove",
    multiple=True,
    metavar="NAME",
    help="Delete a document, topic or listed word from the profile and the cache. Repeatable.",
)
@click.option("--topic", metavar="NAME", help="Put all of these documents in one topic.")
@click.option("--about", metavar="QUERY", help="Keep only the documents about this, as one topic.")
@click.option("--general", type=options.PATH, help="Text or an ARPA file for the general model.")
@click.option("--order", type=int, help="The n-gram order, 1 to 6.  [default: 3]")
@options.lang
def train(sources: tuple[Path, ...], output: Path, **settings: Any) -> None:
    """Make a profile from your documents.

    A subdirectory, or a `topic` field in JSON Lines or CSV, is a topic. Topics are discovered
    for unsorted documents.
    """
    from asradapt.profile.training import train

    result = train(sources, output, **settings)
    profile = result.profile
    _print_topics(
        (topic, profile.topic_model.keywords(topic.name, MAX_DISPLAYED_KEYWORDS))
        for topic in profile.manifest.topics
    )
    print_skipped_files(result.left_out)
    _print_changes("Removed", result.removed)
    _print_changes("Replaced the stored version of", result.replaced)
    words = sum(topic.words for topic in profile.manifest.topics if not topic.ready_made)
    hotword_summary = f", {len(profile.hotwords):,} from the word list" if profile.hotwords else ""
    click.echo(f"Wrote {output}: {result.documents:,} documents, {words:,} words{hotword_summary}.")


@click.command()
@click.argument("profile", type=options.PATH)
@options.model
@click.option("--all-words", is_flag=True, help="Show every added word.")
@options.as_json
def info(profile: Path, model: str | None, all_words: bool, as_json: bool) -> None:
    """Show a profile's topics, and the words that it adds to the recognizer."""
    from asradapt.jobs.info import info

    result = info(profile, model=model)
    if as_json:
        print_json(result)
        return
    click.echo(f"Language {result.language}, order {result.order}, {result.vocabulary:,} words")
    click.echo(f"Sources: {sanitize_text(', '.join(result.sources)) or 'none'}")
    click.echo(f"General model: {sanitize_text(result.general or 'all of the text')}", nl=False)
    click.echo(", with a morphological model" if result.morphology else "")
    if result.tuned_weights:
        click.echo(f"Tuned for: {', '.join(result.tuned_weights)}")
    click.echo()
    _print_topics((topic, topic.keywords) for topic in result.topics)
    if len(result.topics) > 1:
        click.echo()
        nearest = {
            topic.name: max(topic.overlap.items(), key=lambda item: item[1])
            for topic in result.topics
        }
        rows = ([name, other, f"{overlap:.0%}"] for name, (other, overlap) in nearest.items())
        print_table(["Topic", "Most similar", "Overlap"], rows, left=2)
    if result.added_words is not None:
        added = list(result.added_words.items())
        click.echo(f"\nThe recognizer gains {len(added):,} words.")
        if added:
            print_table(
                ["Word", "Pronunciation"], added if all_words else added[:MAX_DISPLAYED_WORDS]
            )
        if len(added) > MAX_DISPLAYED_WORDS and not all_words:
            click.echo("--all-words shows the rest.")


def _print_changes(action: str, items: list[str]) -> None:
    for item in items[:MAX_DISPLAYED_CHANGES]:
        click.echo(f"{action} {sanitize_text(item)}")
    if len(items) > MAX_DISPLAYED_CHANGES:
        click.echo(f"... and {len(items) - MAX_DISPLAYED_CHANGES:,} more")


def _print_topics(topics: Iterable[tuple[TopicEntry | TopicInfo, list[str]]]) -> None:
    rows = [
        [
            topic.name,
            f"{topic.documents:,}",
            f"{topic.words:,}",
            ", ".join(words[:MAX_DISPLAYED_KEYWORDS]),
        ]
        for topic, words in topics
    ]
    if rows:
        print_table(["Topic", "Documents", "Words", "Keywords"], rows)
