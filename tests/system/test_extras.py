import sys

import pytest

from asradapt.errors import AsradaptError
from asradapt.system.extras import require_extra


@pytest.mark.parametrize(
    ("receipt", "command"), [("pipx_metadata.json", "pipx install"), ("uv-receipt.toml", "uv tool")]
)
def test_message_names_the_extra_and_the_installer(tmp_path, monkeypatch, receipt, command):
    (tmp_path / receipt).touch()
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    require_extra("cluster", ["json"], "--cluster")
    with pytest.raises(AsradaptError, match=rf"{command}.*\[cluster\]"):
        require_extra("cluster", ["json", "no_such_module"], "--cluster")
