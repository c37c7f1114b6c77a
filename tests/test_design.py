"""Structural checks. The layer contract is in pyproject.toml, for `lint-imports`."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import asradapt
from asradapt.cli import commands

ROOT = Path(__file__).resolve().parents[1]


def test_every_command_has_a_function():
    assert all(callable(getattr(asradapt, name)) for name in commands.commands)


def test_cli_import_loads_no_heavy_library():
    code = "import sys, asradapt.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "click" in loaded.split()
    assert not {"aiohttp", "numpy", "onnxruntime", "rich", "vosk"} & set(loaded.split())


def test_every_script_imports():
    # In a subprocess, because a script may set environment variables when it is imported.
    names = sorted(path.stem for path in (ROOT / "scripts").glob("*.py"))
    command = [sys.executable, "-c", f"import {', '.join(names)}"]
    result = subprocess.run(command, cwd=ROOT / "scripts", capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr


def test_lock_pins_every_dependency_and_names_no_index():
    lines = (ROOT / "requirements.lock").read_text("utf-8").splitlines()
    pins = [re.fullmatch(r"([\w-]+)==([\w.]+)( ; [^/]*)?", line) for line in lines[2:]]
    assert all(pins)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [project["optional-dependencies"][name] for name in ("cluster", "test", "lint")]
    for requirement in map(Requirement, sum(extras, project["dependencies"])):
        versions = [pin[2] for pin in pins if pin[1] == canonicalize_name(requirement.name)]
        assert requirement.name == "asradapt" or any(requirement.specifier.filter(versions)), (
            f"requirements.lock lacks {requirement}"
        )
