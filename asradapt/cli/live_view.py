"""What `dictate` shows: a live view on a terminal, and plain lines when piped."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import click

from asradapt.system.progress import redirect_log_handlers

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

    from asradapt.dictation.typist import Dictation

_METER_CELL_COUNT, _METER_RANGE_DB = 20, 60
_METER_DECAY_DB = 2.0  # per update, so that peaks stay visible
_CLIPPING_DB = -0.5
_LIVE_LINE_COUNT = 8  # older text scrolls up as ordinary output
_DISPLAYED_TOPIC_COUNT = 3


@contextmanager
def open_dictation_display() -> Iterator[Callable[[Dictation], None]]:
    """Yield the function that shows each update."""
    if not sys.stdout.isatty():
        yield _print_lines
        return
    from rich.console import Console

    view = LiveView(Console())
    try:
        yield view.show_state
    finally:
        view.close()


def _print_lines(state: Dictation) -> None:
    if len(state.removed.strip()) > 1:  # a pipe cannot retract output
        click.echo(f"(scratched: {' '.join(state.removed.split())})", err=True)
    if line := state.added.strip():
        click.echo(line)


class LiveView:
    def __init__(self, console: Console) -> None:
        from rich.live import Live

        self._console = console
        self._state: Dictation | None = None
        self._printed_text = ""  # the start of the text, which has left the live area
        self._level_db = -90.0
        self._exit_stack = ExitStack()
        self._live = Live(
            console=console, get_renderable=self.render_state, transient=True, refresh_per_second=10
        )

    def show_state(self, state: Dictation) -> None:
        if self._state is None:  # not before, as loading may show a progress bar
            self._exit_stack.enter_context(self._live)
            self._exit_stack.enter_context(redirect_log_handlers())
        self._state = state
        decayed_db = -math.inf if state.is_paused else self._level_db - _METER_DECAY_DB
        self._level_db = max(state.level_db, decayed_db)
        if state.removed or state.added:
            self._scroll_text(state.text)

    def close(self) -> None:
        self._exit_stack.close()
        if self._state and (rest := self._state.text[len(self._printed_text) :].rstrip()):
            self._console.out(rest, highlight=False)

    def _scroll_text(self, text: str) -> None:
        from rich.text import Text

        if not text.startswith(self._printed_text):
            self._console.print("(scratched back into the lines above)", style="dim")
            self._printed_text = text
        rest = text[len(self._printed_text) :]
        lines = Text(rest).wrap(self._console, self._console.width)
        end = 0
        for line in lines[:-_LIVE_LINE_COUNT]:
            line_text = line.plain.strip()
            end = rest.index(line_text, end) + len(line_text)
            self._console.out(line_text, highlight=False)
        if end:
            self._printed_text = text[: len(text) - len(rest[end:].lstrip())]

    def render_state(self) -> RenderableType:
        from rich.console import Group
        from rich.rule import Rule
        from rich.text import Text

        if (state := self._state) is None:
            return ""
        body = Text(state.text[len(self._printed_text) :])
        body.append("" if body.plain[-1:].isspace() or not body.plain else " ")
        body.append(
            state.partial or ("" if state.text or state.is_paused else "Speak now."), "dim italic"
        )

        lit_cell_count = max(round(_METER_CELL_COUNT * (1 + self._level_db / _METER_RANGE_DB)), 0)
        minutes, seconds = divmod(int(state.duration_s), 60)
        status = Text.assemble(
            f"{minutes}:{seconds:02}  ",
            ("█" * lit_cell_count, "red" if self._level_db > _CLIPPING_DB else "green"),
            ("░" * (_METER_CELL_COUNT - lit_cell_count), "dim"),
            no_wrap=True,
        )
        if state.is_paused:
            status.append("  Paused", "yellow")
        if (gain := state.perplexity_gain) is not None:
            status.append(f"  perplexity {-gain:+.0%}")
        status.append("  Ctrl-C stops", "dim")
        topics = Text(no_wrap=True, overflow="ellipsis")
        if state.latest:
            ranked = sorted(state.latest.topic_probabilities.items(), key=lambda item: -item[1])
            for name, probability in ranked[:_DISPLAYED_TOPIC_COUNT]:
                style = "bold cyan" if name == state.latest.topic else "dim"
                topics.append(f"{name} {probability:.0%}   ", style)
        return Group(body, Rule(style="dim"), status, *([topics] if topics else []))
