"""The command line. Commands import the library only when they run, to keep `--help` quick."""

import gc
import io
import logging
import sys
from importlib import import_module
from pkgutil import iter_modules

import click

from asradapt.cli.output import sanitize_text
from asradapt.errors import AsradaptError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="asradapt")
def commands() -> None:
    """Offline speech recognition that learns your words from your own documents.

    Start with `asradapt demo`.
    """


for _module in iter_modules(__path__):
    for _value in vars(import_module(f"{__name__}.{_module.name}")).values():
        if isinstance(_value, click.Command):
            commands.add_command(_value)


class _SingleLineFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return sanitize_text(record.message)  # it may hold a file's name, or a client's text


def main() -> None:
    gc.set_threshold(100_000)  # commands make millions of small objects, and few cycles
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    log, handler = logging.getLogger("asradapt"), logging.StreamHandler()
    handler.setFormatter(_SingleLineFormatter())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        commands(prog_name="asradapt")
    except (AsradaptError, OSError, MemoryError) as error:
        sys.exit(f"error: {sanitize_text(_format_error(error))}")


def _format_error(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory. Close other programs, or give less input at a time."
    if isinstance(error, OSError):
        location = f"{error.filename}: " if error.filename else ""
        return (
            f"{location}{error.strerror or error}. "
            "Check the path, its permissions and the free disk space."
        )
    return str(error)
