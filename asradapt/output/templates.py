"""Rendering the HTML templates that are stored beside the modules."""

from pathlib import Path


def render_template(path: Path, **context: object) -> str:
    """Render the Jinja template at `path`. Every value in `context` is HTML-escaped."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(path.parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(path.name).render(context)
