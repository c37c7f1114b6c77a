"""The standalone n-gram tools: `estimate` and `mix`."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from asradapt.cli import options
from asradapt.cli.output import print_skipped_files


def _create_number_list_parser(
    number_type: Callable[[str], float],
) -> Callable[..., list[float] | None]:
    def parse_numbers(_context: click.Context, _option: click.Option, text: str | None) -> Any:
        try:
            return None if text is None else list(map(number_type, text.replace(",", " ").split()))
        except ValueError:
            raise click.BadParameter(f"{text!r} is not numbers with commas between.") from None

    return parse_numbers


def _add_shared_options(command: Callable[..., Any]) -> Callable[..., Any]:
    output = click.option(
        "-o", "--output", type=options.PATH, required=True, help="The ARPA file; .gz compresses it."
    )
    lang = click.option("-l", "--lang", default="en", help="Language code of the text.")
    max_ngrams = click.option(
        "--max-ngrams", type=int, help="Prune by entropy to this many n-grams in all."
    )
    prune = click.option(
        "--prune",
        type=float,
        default=0.0,
        help="Drop n-grams that lower perplexity by less than this fraction, such as 1e-7.",
    )
    return output(lang(max_ngrams(prune(options.as_json(command)))))


def _format_summary(path: Path, ngrams: tuple[int, ...]) -> str:
    counts = ", ".join(f"{count:,} {order}-grams" for order, count in enumerate(ngrams, 1))
    return f"Wrote {path}: {counts}."


@click.command()
@click.argument("sources", nargs=-1, required=True, type=options.PATH, metavar="TEXT...")
@click.option("--order", type=int, default=3, help="The longest n-gram, from 1 to 6.")
@click.option(
    "--smoothing",
    type=click.Choice(["kneser-ney", "witten-bell", "good-turing"]),
    default="kneser-ney",
    help="Modified Kneser-Ney, Witten-Bell, or Good-Turing with Katz back-off.",
)
@click.option("--tokenized", is_flag=True, help="A sentence a line; words stay as they are.")
@click.option("--vocabulary", type=options.PATH, help="A file of the words that the model has.")
@click.option("--max-words", type=int, help="Keep only this many of the most frequent words.")
@click.option("--min-word-count", default=1, help="Count rarer words as <unk>.")
@click.option(
    "--min-counts",
    callback=_create_number_list_parser(int),
    metavar="N,N...",
    help="Drop bigrams, trigrams ... seen fewer times than this, such as 1,2.",
)
@_add_shared_options
def estimate(as_json: bool, min_counts: list[int] | None, **settings: Any) -> None:
    """Estimate an ARPA n-gram model from text."""
    from asradapt.jobs.estimate import estimate

    result = estimate(min_counts=min_counts or (), **settings)
    print_skipped_files(result.left_out)
    # The model itself may be written to stdout.
    use_stderr = not result.path.is_file()
    if as_json:
        click.echo(json.dumps(asdict(result), default=str), err=use_stderr)
        return
    unknown = f", {result.unknown_words:,} of them as <unk>" if result.unknown_words else ""
    click.echo(
        f"Read {result.sentences:,} sentences, {result.words:,} words{unknown}.", err=use_stderr
    )
    click.echo(_format_summary(result.path, result.ngrams), err=use_stderr)


@click.command()
@click.argument("models", nargs=-1, required=True, type=options.PATH, metavar="ARPA...")
@click.option(
    "--weights",
    callback=_create_number_list_parser(float),
    metavar="W,W...",
    help="A weight for each model, such as 0.7,0.3.  [default: equal]",
)
@click.option("--tune", type=options.PATH, multiple=True, help="Fit the weights to this text.")
@click.option(
    "--tokenized/--spoken",
    default=None,
    help="How to read that text.  [default: the way that the models know more of]",
)
@click.option("--by-history", is_flag=True, help="Favour the model that best fits each history.")
@_add_shared_options
def mix(as_json: bool, models: tuple[Path, ...], **settings: Any) -> None:
    """Interpolate ARPA models into one."""
    from asradapt.jobs.mix import mix

    result = mix(models, **settings)
    tuning, use_stderr = result.tuning, not result.path.is_file()
    if as_json:
        click.echo(json.dumps(asdict(result), default=str), err=use_stderr)
        return
    lines = ["Weight  " + ("Perplexity  " if tuning else "") + "Model"]
    for index, (model, weight) in enumerate(zip(models, result.weights, strict=True)):
        perplexity = f"{tuning.model_perplexities[index]:10.6g}  " if tuning else ""
        lines.append(f"{weight:6.4f}  {perplexity}{model}")
    if tuning:
        scored = f"{tuning.tokens:,} tokens, {tuning.oov:,} unknown excluded"
        lines.append(f"{'':6}  {tuning.perplexity:10.6g}  the mixture ({scored})")
    click.echo("\n".join([*lines, _format_summary(result.path, result.ngrams)]), err=use_stderr)
