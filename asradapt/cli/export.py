"""The `export` command."""

from pathlib import Path

import click

from asradapt.cli import options

MAX_PRINTED_WORDS = 20


@click.command()
@click.argument("profile", type=options.PATH)
@click.option("-o", "--output", type=options.PATH, required=True, help="The directory to write.")
@options.model
def export(profile: Path, output: Path, model: str | None) -> None:
    """Write an adapted model for any Vosk program to load.

    The directory holds PROFILE's language and new words, and needs neither asradapt nor the model
    that it was made from.
    """
    from asradapt.jobs import export as job

    result = job.export(profile, output, model=model)
    for note in result.notes:
        click.echo(note, err=True)
    click.echo(
        f"Wrote {result.path} ({result.size_bytes / 1e6:.0f} MB): {result.source.name} "
        f"with {len(result.added_words):,} words or pronunciations added."
    )
    click.echo(
        f"Anyone who can read it can recover phrases of up to {result.max_phrase_words} words "
        "from the profile's documents and word list."
    )
    if result.added_words:
        examples = ", ".join(list(result.added_words)[:MAX_PRINTED_WORDS])
        ellipsis = ", ..." if len(result.added_words) > MAX_PRINTED_WORDS else ""
        click.echo(
            f"It also exposes the added words, listed in {result.path / job.ADDED_WORDS_FILE}: "
            f"{examples}{ellipsis}"
        )
