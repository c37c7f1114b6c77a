"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from asradapt.engines.registry import list_audio_engines

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class _Path(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":  # as from a shell variable that is not set; Path would make it "."
            self.fail("it is empty.", param, ctx)
        return super().convert(value, param, ctx)


PATH = _Path(path_type=Path)

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
lang = click.option("-l", "--lang", help="Language code.  [default: the profile's, or en]")
model = click.option(
    "-m", "--model", help="A model's directory or name. A Vosk model selects Vosk alone."
)


def profile(*, required: bool) -> Decorator:
    return click.option(
        "-p", "--profile", type=PATH, required=required, help="A profile made by `train`."
    )


def recognizer(command: Callable[..., Any]) -> Callable[..., Any]:
    """The options that choose a recognizer: the keywords of `Recognizer`."""
    engine = click.option(
        "--engine",
        type=click.Choice(list_audio_engines()),
        help="The recognizer.  [default: the most accurate one that is available]",
    )
    neural = click.option("--neural", is_flag=True, help="Rescore with a neural model too.")
    neural_model = click.option(
        "--neural-model", metavar="NAME", help="A hub name or directory to use for --neural."
    )
    return model(lang(engine(neural(neural_model(command)))))
