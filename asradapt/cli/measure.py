"""The commands that measure a profile: on text, speech and the examples."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asradapt.cli import options
from asradapt.cli.output import print_json, print_skipped_files, print_table

if TYPE_CHECKING:
    from asradapt.evaluation.results import Evaluation
    from asradapt.evaluation.wer import Alignment

_report_option = click.option(
    "--report", type=options.PATH, help="Also write a web page here (.html)."
)


@click.command()
@click.argument("sources", nargs=-1, required=True, type=options.PATH, metavar="TEXT...")
@click.option(
    "-p", "--profile", required=True, type=options.PATH, help="A profile or an ARPA file."
)
@click.option("--documents", is_flag=True, help="Give a figure for each document too.")
@click.option("--sweep", is_flag=True, help="Tabulate perplexity against lambda for each topic.")
@click.option("--tokenized", is_flag=True, help="A line is a sentence; words are left as they are.")
@click.option("--morphology", is_flag=True, help="Include the morphological model in all figures.")
@click.option("-l", "--lang", help="The language, for an ARPA file.  [default: en]")
@options.as_json
def perplexity(
    sources: tuple[Path, ...], profile: Path, documents: bool, as_json: bool, **settings: Any
) -> None:
    """Measure how well a profile predicts text, with and without adaptation."""
    from asradapt.evaluation.lambda_sweep import LAMBDAS
    from asradapt.jobs.perplexity import perplexity

    result = perplexity(sources, profile, **settings)
    print_skipped_files(result.left_out)
    if as_json:
        record = {key: value for key, value in vars(result).items() if key != "left_out"}
        record["documents"] = [{"id": name, **vars(scores)} for name, scores in result.documents]
        record["lambdas"] = LAMBDAS if result.sweep else []
        print_json(record)
        return
    parts = [*(result.documents if documents else []), *result.topics.items(), ("all", result)]
    print_table(
        ["Text", "Tokens", "OOV", "General", "Topic", "Adapted", "Reduction"],
        (
            [name, f"{scores.tokens:,}", f"{scores.oov:,}"]
            + [f"{value:.1f}" for value in (scores.general, scores.topic, scores.adapted)]
            + [f"{1 - scores.adapted / scores.general:.0%}"]
            for name, scores in parts
        ),
    )
    if result.sweep:
        click.echo("\nPerplexity of lambda x general + (1 - lambda) x topic:")
        rows = ([name, *(f"{value:.1f}" for value in row)] for name, row in result.sweep.items())
        print_table(["Lambda", *map(str, LAMBDAS)], rows)


@click.command()
@click.argument("source", type=options.PATH, metavar="MANIFEST_OR_DIRECTORY")
@options.profile(required=True)
@options.recognizer
@_report_option
@options.as_json
def evaluate(source: Path, profile: Path, as_json: bool, **settings: Any) -> None:
    """Measure WER with and without a profile, on speech that has reference transcripts."""
    from asradapt.jobs.evaluate import evaluate

    result = evaluate(source, profile, **settings)
    if as_json:
        print_json(result.build_summary())
        return
    _print_rates(result)
    if result.confusion:
        click.echo("\nSamples by true topic (rows) and topic tracked on the hypothesis:")
        columns = result.predicted_topics
        rows = (
            [name, *(row.get(topic, 0) for topic in columns)]
            for name, row in result.confusion.items()
        )
        print_table(["", *columns], rows)


@click.command()
@click.argument("source", type=options.PATH, metavar="MANIFEST_OR_DIRECTORY")
@options.profile(required=True)
@options.recognizer
@options.as_json
def tune(source: Path, profile: Path, as_json: bool, **settings: Any) -> None:
    """Fit the language model weights to a few minutes of your transcribed speech."""
    from asradapt.jobs.tune import tune

    result = tune(source, profile, **settings)
    if as_json:
        print_json(result)
        return
    click.echo(
        f"WER on {result.words:,} words: {result.wer_before:.1%} now, "
        f"{result.wer_after:.1%} with tuned weights (by cross-validation)."
    )
    click.echo(
        f"Stored in {profile}." if result.stored else "No improvement, so nothing was stored."
    )


@click.command()
@options.recognizer
@_report_option
def demo(**settings: Any) -> None:
    """Train on the example texts, and compare baseline and adapted transcripts."""
    from asradapt.jobs.demo import demo

    result = demo(**settings)
    for comparison, written in zip(result.evaluation.comparisons, result.written, strict=True):
        click.secho(
            f"\n{comparison.sample.name}  (tracked topic: {comparison.topic_dictated})", bold=True
        )
        click.echo(f"  reference  {comparison.sample.text}")
        click.echo(f"  baseline   {_highlight_errors(comparison.baseline)}")
        click.echo(f"  adapted    {written}")
        click.secho(
            f"  errors     {comparison.baseline.errors} -> {comparison.adapted.errors}", dim=True
        )
    click.echo()
    _print_rates(result.evaluation)
    click.echo("\nThe speech is synthetic. Try your own: asradapt train DOCUMENTS -o PROFILE")


def _highlight_errors(alignment: Alignment) -> str:
    pairs = zip(alignment.words, alignment.matches, strict=True)
    return " ".join(click.style(word, fg="red") if index is None else word for word, index in pairs)


def _print_rates(result: Evaluation) -> None:
    def format_interval(interval: tuple[float, float] | None, style: str) -> str:
        return f"{interval[0]:{style}} to {interval[1]:{style}}" if interval else "-"

    rows = [
        ["Baseline", f"{result.wer_stock:.1%}", format_interval(result.wer_stock_interval, ".1%")],
        [
            "Adapted",
            f"{result.wer_adapted:.1%}",
            format_interval(result.wer_adapted_interval, ".1%"),
        ],
    ]
    if result.wer_stock:
        ratio = result.wer_adapted / result.wer_stock
        rows.append(
            ["Adapted / baseline", f"{ratio:.2f}", format_interval(result.ratio_interval, ".2f")]
        )
    print_table([f"{result.engine}, {result.words:,} words", "WER", "95% interval"], rows)
    if result.topic_accuracy_text is not None:
        click.echo(
            f"Topic accuracy: {result.topic_accuracy_dictated:.0%} on the hypothesis, "
            f"{result.topic_accuracy_text:.0%} on the reference."
        )
