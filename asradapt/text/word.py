"""A recognized word and its time span."""

from typing import NamedTuple


class Word(NamedTuple):
    """One word. Engines give `text` in spoken form; formatting replaces it with the written form.

    `written` is the engine's own written form, with case and attached punctuation, or None if the
    engine has none. Where one token is several spoken words ("$5"), the first word carries the
    token and the others carry "".

    `unbiased` is None unless the profile changed this word. Then the first word of the changed
    span carries the span's unbiased hypothesis, and the others, like an inserted word, carry "".
    """

    text: str
    start_s: float = 0.0
    end_s: float = 0.0
    confidence: float = 1.0
    written: str | None = None
    unbiased: str | None = None
