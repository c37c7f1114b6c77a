"""The `models` command."""

import json

import click

from asradapt.cli import options


@click.command()
@click.argument("download", required=False, metavar="[NAME_OR_LANGUAGE]")
@click.option("-l", "--lang", help="List this language only.")
@click.option(
    "--installed", is_flag=True, help="List what is on this machine, without the network."
)
@options.as_json
def models(download: str | None, lang: str | None, installed: bool, as_json: bool) -> None:
    """List recognition models, or download one.

    Give `parakeet`, a Vosk model's name, or a language code for its small Vosk model.
    """
    from asradapt.jobs.models import models

    matches = models(download, lang=lang, installed=installed)
    if as_json:
        for model in matches:
            click.echo(json.dumps(vars(model), default=str))
    elif download:
        click.echo(matches[0].path)
    elif not matches:
        click.echo(
            f"No models found. Download one with `asradapt models {lang or 'en'}`.", err=True
        )
    else:
        width = max(len(model.name) for model in matches)
        click.secho(f"{'Model':{width}}  Lang     Size  Installed in", bold=True)
        for model in matches:
            size, directory = (
                f"{model.size_bytes / 1e6:.0f} MB",
                model.path.parent if model.path else "",
            )
            click.echo(
                f"{model.name:{width}}  {model.lang or '-':4}  {size:>7}  {directory}".rstrip()
            )
