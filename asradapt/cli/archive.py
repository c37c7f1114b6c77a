"""Commands for document collections and long transcripts: segment, search and attribute."""

from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Any

import click

from asradapt.cli import options
from asradapt.cli.output import print_json, sanitize_text
from asradapt.output.timestamps import format_clock_time

if TYPE_CHECKING:
    from asradapt.jobs.search import SearchResult

SHOWN_CHARS = 400
SHOWN_TERMS = 10

sources = click.argument("sources", nargs=-1, required=True, type=options.PATH, metavar="TEXT...")
lines = click.option("--lines", is_flag=True, help="Each line is one sentence.")


@click.command()
@sources
@options.profile(required=False)
@lines
@click.option("--min-words", type=click.IntRange(0), default=0, help="The shortest segment.")
@click.option("--neural", is_flag=True, help="Compare meanings too, with a small English model.")
@click.option(
    "--candidates",
    type=click.Choice(["cache", "bigrams", "periodic"]),
    help="Use the two steps of Bigi's thesis, with this finder of candidates.",
)
@click.option(
    "--select",
    type=click.Choice(["topics", "history", "all"]),
    help="Use the two steps of Bigi's thesis, with this selector.",
)
@options.lang
@options.as_json
def segment(sources: tuple[Path, ...], as_json: bool, **settings: Any) -> None:
    """Cut documents and transcripts where their subject changes."""
    from asradapt.jobs.segment import segment

    for document in segment(sources, **settings):
        if as_json:
            parts = [_to_json_record(part) for part in document.segments]
            print_json({"id": document.id, "sizes": document.sizes, "segments": parts})
            continue
        click.secho(sanitize_text(document.id), bold=True)
        first = 1
        for part in document.segments:
            location = _format_location(first, part.sentences, part.start_s, part.end_s)
            topic = f"[{part.topic}] " if part.topic else ""
            _print_passage(f"  {location}  {topic}{', '.join(part.keywords)}", part.text, 160)
            first += part.sentences


@click.command()
@sources
@click.option("-q", "--query", help="Words to search for.")
@click.option("--queries", type=options.PATH, help="JSON Lines, each with `id` and `text`.")
@click.option(
    "--expand",
    type=click.Choice(["kld", "kld-thesis", "rocchio", "rsv", "chi1", "chi2", "none"]),
    default="kld",
    help="How to add words from the best hits to the query.",
)
@click.option(
    "-n", "--top", type=click.IntRange(1), help="Hits to list.  [default: 10; 1000 with --trec]"
)
@click.option("--trec", is_flag=True, help="Print a TREC run, which ranks whole documents.")
@options.lang
@options.as_json
def search(
    sources: tuple[Path, ...],
    query: str | None,
    queries: Path | None,
    top: int | None,
    trec: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Find passages in documents and transcripts."""
    if (query is None) == (queries is None):
        raise click.UsageError("Give either -q QUERY or --queries FILE.")
    if trec and as_json:
        raise click.UsageError("Give either --trec or --json.")
    from asradapt.jobs.search import Archive, format_trec_run, read_queries

    query_texts = read_queries(queries) if queries else {"1": query or ""}
    archive = Archive(sources, **settings)
    for name, text in query_texts.items():
        if trec:
            run = format_trec_run(archive, {name: text}, top or 1000)
            click.echo("".join(f"{line}\n" for line in run), nl=False)
            continue
        result = archive.search(text, top or 10)
        if as_json:
            print_json(
                {"id": name, **vars(result), "hits": [_to_json_record(h) for h in result.hits]}
            )
        else:
            if queries:
                click.secho(sanitize_text(f"{name}: {text}"), bold=True)
            _print_hits(result)


@click.command()
@sources
@options.profile(required=True)
@lines
@click.option(
    "--method",
    type=click.Choice(["sequence", "ngram", "poles", "fusion"]),
    default="sequence",
    help="The last three are LIMSI's, for DEFT'05.",
)
@options.as_json
def attribute(sources: tuple[Path, ...], as_json: bool, **settings: Any) -> None:
    """Say which author or speaker each sentence is by. The profile's topics are the authors."""
    from asradapt.jobs.attribute import attribute

    for document in attribute(sources, **settings):
        if as_json:
            sentences = [_to_json_record(sentence) for sentence in document.sentences]
            print_json({"id": document.id, "labels": document.labels, "sentences": sentences})
            continue
        click.secho(sanitize_text(document.id), bold=True)
        first = 1
        for author, group in groupby(document.sentences, lambda sentence: sentence.author):
            run = list(group)
            location = _format_location(first, len(run), run[0].start_s, run[-1].end_s)
            _print_passage(
                f"  {location}  {author}", " ".join(sentence.text for sentence in run), 160
            )
            first += len(run)


def _to_json_record(part: Any) -> dict[str, Any]:
    """Convert a dataclass to a dict, with the keys that transcripts use for times."""
    names = {"start_s": "start", "end_s": "end"}
    return {names.get(name, name): value for name, value in asdict(part).items()}


def _print_hits(result: SearchResult) -> None:
    if not result.hits:
        click.echo("Nothing found.", err=True)
    if result.added_terms:
        more = " ..." if len(result.added_terms) > SHOWN_TERMS else ""
        click.echo(f"Added terms: {', '.join(result.added_terms[:SHOWN_TERMS])}{more}")
    for rank, hit in enumerate(result.hits, 1):
        name = hit.id if hit.id.startswith(hit.source) else f"{hit.source} ({hit.id})"
        time = "" if hit.start_s is None else f" at {format_clock_time(hit.start_s)}"
        _print_passage(
            f"{rank:>3}. {name}{time}  (score {hit.score:.2f})", hit.passage, SHOWN_CHARS
        )


def _format_location(first: int, count: int, start_s: float | None, end_s: float | None) -> str:
    if start_s is not None and end_s is not None:
        return f"{format_clock_time(start_s)}-{format_clock_time(end_s)}"
    return f"sentence {first}" if count == 1 else f"sentences {first}-{first + count - 1}"


def _print_passage(heading: str, text: str, limit: int) -> None:
    excerpt = text if len(text) <= limit else f"{text[:limit].rsplit(' ', 1)[0]} ..."
    click.echo(sanitize_text(heading))
    click.echo(fill(sanitize_text(excerpt), 100, initial_indent=" " * 5, subsequent_indent=" " * 5))
