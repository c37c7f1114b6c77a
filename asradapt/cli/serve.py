"""The `serve` command."""

from typing import Any

import click

from asradapt.cli import options


@click.command()
@options.profile(required=False)
@click.option("--host", default="127.0.0.1", help="Use 0.0.0.0 to let other machines connect.")
@click.option("--port", type=click.IntRange(0, 65535), default=2700, metavar="PORT")
@click.option("--rate", default=8000, metavar="HZ", help="For WebSocket clients that state none.")
@click.option("--written", is_flag=True, help="Reply with capitals, digits and your spellings.")
@click.option("--max-connections", type=click.IntRange(1), default=32, metavar="N")
@click.option(
    "--max-uploads", type=click.IntRange(1), default=16, metavar="N", help="Active or queued."
)
@click.option("--max-upload-mb", type=click.IntRange(1), default=1000, metavar="MB")
@click.option(
    "--api-key", metavar="KEY", help="Require this key of clients.  [default: $ASRADAPT_API_KEY]"
)
@click.option("--no-auth", is_flag=True, help="Let other machines connect without a key.")
@click.option(
    "--allow-origin",
    "allow_origins",
    multiple=True,
    metavar="URL",
    help="Let web pages from this origin connect. Repeatable.",
)
@options.recognizer
def serve(**arguments: Any) -> None:
    """Serve vosk-server's WebSocket protocol and OpenAI's transcription API."""
    from asradapt.jobs.serve import serve

    serve(**arguments)
