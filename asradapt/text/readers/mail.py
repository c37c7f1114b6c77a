"""Extracting the body of an e-mail message."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from asradapt.text.readers.files import (
    MAX_LINES,
    UnreadableFileError,
    check_count,
    decode_text,
    read_bytes,
)
from asradapt.text.readers.markup import extract_html_text

if TYPE_CHECKING:
    from email.message import MIMEPart

_QUOTE_PREFIX = re.compile(r"^>[> ]*", re.MULTILINE)
# Mail clients write Windows-1252 under the first label, and anything under the second.
_CHARSET_OVERRIDES = {"iso-8859-1": "cp1252", "us-ascii": None}


def read_email(path: Path) -> str:
    """Return the decoded body, without headers, attachments or quote prefixes."""
    import email.policy

    content = read_bytes(path).removeprefix(b"\xef\xbb\xbf").lstrip()
    check_count(content.count(b"\n"), MAX_LINES, "lines", path)
    try:
        message = email.message_from_bytes(content, policy=email.policy.default)
        return "\n\n".join(_iterate_body_texts(message, path))
    except (RecursionError, ValueError, IndexError) as error:
        raise UnreadableFileError(path, "malformed e-mail; save its body as text") from error


def _iterate_body_texts(part: MIMEPart, path: Path) -> Iterator[str]:
    if part.is_attachment():
        return
    if part.is_multipart():
        texts = ("\n\n".join(_iterate_body_texts(child, path)) for child in part.iter_parts())
        if part.get_content_subtype() == "alternative":  # plain text comes first, but may be blank
            yield next(filter(str.strip, texts), "")
        else:
            yield from texts
    elif part.get_content_type() in ("text/plain", "text/html"):
        payload, charset = part.get_payload(decode=True), part.get_content_charset("us-ascii")
        assert isinstance(payload, bytes)
        text = decode_text(payload, path, _CHARSET_OVERRIDES.get(charset, charset))
        is_html = part.get_content_subtype() == "html"
        yield extract_html_text(text, path) if is_html else _QUOTE_PREFIX.sub("", text)
