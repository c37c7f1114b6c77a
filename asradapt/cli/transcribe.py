"""The `transcribe` command."""

import sys
import time
from typing import TYPE_CHECKING, Any

import click

from asradapt.cli import options
from asradapt.cli.output import sanitize_text

if TYPE_CHECKING:
    from asradapt.output.transcript import Transcript
    from asradapt.transcription.planning import Batch

# With --chapters and no output path, these formats print the chapters instead.
_PRINTED_CHAPTER_FORMATS = {"txt": "chapters.md", "vtt": "chapters.vtt"}


@click.command()
@click.argument("audio", nargs=-1, required=True)
@options.profile(required=False)
@click.option("-o", "--output", metavar="PATH", help="A file or a directory.  [default: print]")
@click.option(
    "-f",
    "--format",
    "formats",
    type=click.Choice(["txt", "md", "html", "json", "srt", "vtt"]),
    multiple=True,
    help="Repeat it for several formats.  [default: by the suffix of -o, or txt]",
)
@click.option("--verbatim", is_flag=True, help="Keep fillers and repetitions.")
@click.option("--spoken", is_flag=True, help="Keep the spoken form: no digits or capitals.")
@click.option("--chapters", is_flag=True, help="Add titled chapters, as WebVTT and Markdown.")
@click.option("--log", type=options.PATH, help="Append a line of JSON for each utterance.")
@click.option("--overwrite", is_flag=True, help="Replace the files in the output directory.")
@click.option(
    "--rate",
    type=click.IntRange(4000, 384000),
    metavar="HZ",
    help="The sample rate of mono 16-bit PCM that has no header.",
)
@click.option(
    "--track",
    type=click.IntRange(1),
    metavar="N",
    help="The audio track, counted from 1.  [default: by language]",
)
@click.option("-j", "--jobs", type=click.IntRange(1), metavar="N", help="[default: every core]")
@click.option("--cluster", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
@options.recognizer
def transcribe(
    audio: tuple[str, ...], output: str | None, formats: tuple[str, ...], **arguments: Any
) -> None:
    """Turn recordings into text, subtitles or a proofreading page.

    AUDIO is audio or video files, directories of them, - for standard input, n-best lists in
    .jsonl files, or JSON transcripts to convert. With an output directory, a rerun skips
    finished transcripts.
    """
    started_s = time.monotonic()
    from asradapt.jobs.transcribe import run_batch
    from asradapt.transcription.planning import plan_batch

    batch = plan_batch(audio, output, formats)
    task_count, is_printed = len(batch.tasks), not batch.tasks[0].output
    if is_printed:
        _validate_printing(batch)
    success_count = failure_count = 0
    audio_s = 0.0
    for number, result in enumerate(run_batch(batch, **arguments), 1):
        if result.transcript and is_printed:
            _print_transcript(result.transcript, batch, arguments["chapters"])
        if result.error:
            failure_count += 1
            print(f"error: {sanitize_text(result.error)}", file=sys.stderr)
        elif result.transcript:
            success_count += 1
            audio_s += result.transcript.duration_s
            if batch.output_directory:
                suffixes = "".join(f", .{name}" for name in batch.formats[1:])
                paths = sanitize_text(result.output) + suffixes
                print(f"[{number}/{task_count}] {paths}", file=sys.stderr)
    if success_count and not is_printed:
        amount = _format_duration(audio_s)
        if success_count > 1:
            amount = f"{success_count} files, {amount} of audio,"
        elapsed = _format_duration(time.monotonic() - started_s)
        click.echo(f"Transcribed {amount} in {elapsed}: {output}", err=True)
    if skipped_count := task_count - success_count - failure_count:
        click.echo(f"Skipped {skipped_count} already finished. --overwrite redoes them.", err=True)
    if failure_count:
        sys.exit(f"{failure_count} of {task_count} files failed." if task_count > 1 else 1)


def _validate_printing(batch: Batch) -> None:
    name, *other_formats = batch.formats
    if other_formats or (len(batch.tasks) > 1 and name in ("srt", "vtt", "html")):
        raise click.UsageError("The output is several files. Name a directory with -o.")
    if name == "html" and sys.stdout.isatty():
        raise click.UsageError("The page holds the audio, so it is not printed. Use -o NAME.html.")


def _print_transcript(transcript: Transcript, batch: Batch, has_chapters: bool) -> None:
    from asradapt.output.writers import CHAPTER_WRITERS, WRITERS

    [name] = batch.formats
    if has_chapters:
        name = _PRINTED_CHAPTER_FORMATS.get(name, name)
    has_heading = len(batch.tasks) > 1 and name == "txt"
    heading = f"==> {sanitize_text(transcript.source)} <==\n" if has_heading else ""
    text = (WRITERS | CHAPTER_WRITERS)[name](transcript)
    print(heading + text, end="", flush=True)  # print() writes above the progress bar


def _format_duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
