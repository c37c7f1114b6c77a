"""Checking that an optional dependency group (a package extra) is installed."""

import sys
from importlib.util import find_spec
from pathlib import Path

from asradapt.errors import AsradaptError


def require_extra(extra: str, module_names: list[str], purpose: str) -> None:
    """Raise AsradaptError, naming `purpose` and `extra`, unless all `module_names` are found."""
    if not all(map(find_spec, module_names)):
        raise AsradaptError(
            f"{purpose} needs the optional extra '{extra}'. "
            f'Install it from the asradapt directory with: {_get_install_command()} ".[{extra}]"'
        )


def _get_install_command() -> str:
    """pipx and uv create environments that have no `pip` of their own."""
    if Path(sys.prefix, "pipx_metadata.json").exists():
        return "pipx install --force"
    if Path(sys.prefix, "uv-receipt.toml").exists():
        return "uv tool install --force"
    return "pip install" if find_spec("pip") else "uv pip install"
