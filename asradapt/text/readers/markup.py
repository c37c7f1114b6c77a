"""Extracting the prose of HTML and Markdown. Blank lines separate the paragraphs."""

import re
from html import unescape
from pathlib import Path

from asradapt.text.readers.files import check_count, read_text

MAX_HTML_TAGS = 2_000_000
MAX_MARKDOWN_CHARS = 20_000_000

_NON_PROSE_TAGS = "head title script style pre nav noscript template svg math iframe select button"
_NON_PROSE_SELECTOR = ", ".join(
    [
        *_NON_PROSE_TAGS.split(),
        "[hidden]",
        '[style*="display:none" i]',
        '[style*="display: none" i]',
    ]
)
_BLOCK_SELECTOR = (
    "p, div, li, dt, dd, td, th, h1, h2, h3, h4, h5, h6, blockquote, section, article, aside, "
    "header, footer, caption, figcaption, summary, address, hr, ul, ol, table"
)
# If left unclosed, one of these hides the rest of the document or turns its markup into text.
_ENCLOSING_TAG = re.compile(
    rf"<(/?)({_NON_PROSE_TAGS.replace(' ', '|')}|textarea|plaintext|xmp|noembed|noframes)"
    r"(?=[\s/>])|<!--|-->",
    re.IGNORECASE,
)
# HTML5 copies each unclosed formatting element into every later paragraph, but not a span.
_FORMATTING_TAG = re.compile(
    r"<(/?)(?:[abisu]|big|code|em|font|nobr|small|strike|strong|tt)(?=[\s/>])", re.IGNORECASE
)
_PARAGRAPH_SEPARATOR = "\u2029"
_LINE_SEPARATOR = "\u2028"
_IRREGULAR_SPACE = re.compile(r"[^\S\u2028\u2029]{2,}|[^\S \u2028\u2029]")
_SEPARATOR_RUN = re.compile(r"[\u2028\u2029][ \u2028\u2029]*| [\u2028\u2029][ \u2028\u2029]*")
_FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+) *\n\w+ ?[:=].*?\n\1 *\n", re.DOTALL)
_COMMON_TAG = re.compile(r"<(?:/(?:p|a|b|i|em|strong|div|span|li|td|h\d)|br ?/?)>", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{2,8};")


def read_html(path: Path) -> str:
    return extract_html_text(read_text(path), path)


def read_markdown(path: Path) -> str:
    import pyromark
    from pyromark import Options

    source = _FRONT_MATTER.sub("", read_text(path))
    check_count(len(source), MAX_MARKDOWN_CHARS, "characters of Markdown", path)
    options = Options.ENABLE_TABLES | Options.ENABLE_STRIKETHROUGH | Options.ENABLE_TASKLISTS
    html = _escape_unclosed_tags(pyromark.html(source, options=options), path)
    return extract_html_text(html, path, keep_lines=True)  # notes often have a sentence per line


def strip_html_tags(text: str, path: Path) -> str:
    """Return the prose of a field that was exported from a web page. Other text is unchanged."""
    if _COMMON_TAG.search(text):
        html = _escape_unclosed_tags(text.replace("\n\n", "<p>"), path)
        return extract_html_text(html, path, keep_lines=True)
    return _ENTITY.sub(lambda entity: unescape(entity[0]), text)


def extract_html_text(html: str, path: Path, keep_lines: bool = False) -> str:
    """Return the visible prose. With `keep_lines`, newlines in the source are kept."""
    from turbohtml import Text, parse

    check_count(html.count("<"), MAX_HTML_TAGS, "tags", path)
    document = parse(_FORMATTING_TAG.sub(r"<\1span", html), positions=False)
    for element in reversed(document.select(_NON_PROSE_SELECTOR)):  # descendants first
        element.replace_with(Text(" " if element.tag == "span" else _PARAGRAPH_SEPARATOR))
    for element in document.select(_BLOCK_SELECTOR):
        element.insert_before(Text(_PARAGRAPH_SEPARATOR))
        element.insert_after(Text(_PARAGRAPH_SEPARATOR))
    for element in document.select("br"):
        element.replace_with(Text(_LINE_SEPARATOR))
    text = document.text
    if keep_lines:
        text = text.replace("\n\n", _PARAGRAPH_SEPARATOR).replace("\n", _LINE_SEPARATOR)
    return _SEPARATOR_RUN.sub(
        lambda run: "\n\n" if _PARAGRAPH_SEPARATOR in run[0] else "\n",
        _IRREGULAR_SPACE.sub(" ", text),
    ).strip()


def _escape_unclosed_tags(html: str, path: Path) -> str:
    """Escape each tag that prose only mentions, as in "use a <select> for that"."""
    check_count(html.count("<"), MAX_HTML_TAGS, "tags", path)
    open_offsets: dict[str, list[int]] = {}
    for tag in _ENCLOSING_TAG.finditer(html):
        offsets = open_offsets.setdefault((tag[2] or "comment").lower(), [])
        if not tag[1] and tag[0] != "-->":
            offsets.append(tag.start())
        elif offsets:
            offsets.pop()
    unclosed = {offset for offsets in open_offsets.values() for offset in offsets}
    if not unclosed:
        return html
    return _ENCLOSING_TAG.sub(
        lambda tag: tag[0].replace("<", "&lt;") if tag.start() in unclosed else tag[0], html
    )
