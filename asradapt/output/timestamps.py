"""Formatting times within a recording."""


def format_cue_time(seconds: float, decimal_separator: str = ".") -> str:
    """Return a subtitle timestamp, such as 01:02:03.450."""
    total_seconds, milliseconds = divmod(round(max(seconds, 0) * 1000), 1000)
    return f"{format_clock_time(total_seconds):0>8}{decimal_separator}{milliseconds:03}"


def format_clock_time(seconds: float) -> str:
    """Return H:MM:SS, such as 1:02:03."""
    minutes, second = divmod(int(max(seconds, 0)), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}"
