"""The manual's examples run, its links resolve, and it documents every option."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from asradapt.cli import commands

ROOT = Path(__file__).resolve().parents[1]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RUNNERS = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}


def find_examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.skipif(not shutil.which("sh"), reason="the examples are for a POSIX shell")
@pytest.mark.parametrize("page", list(filter(find_examples, MANUAL)), ids=lambda page: page.name)
def test_examples_run(page, example_profile, vosk_model, tmp_path):
    """In an example, a comment `# prints: TEXT` states a part of its standard output."""
    shutil.copytree(ROOT / "audio", tmp_path / "audio")
    shutil.copytree(ROOT / "lms", tmp_path / "lms", ignore=shutil.ignore_patterns("profile"))
    shutil.copytree(example_profile, tmp_path / "lms" / "profile")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "ASRADAPT_MODEL": str(vosk_model)}
    for language, code in find_examples(page):
        command = [*RUNNERS[language], code]
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8"
        )
        context = f"{code}\n{result.stdout}\n{result.stderr}"
        assert result.returncode == 0, context
        # An exception in a thread or in a pipeline leaves the exit status at 0.
        assert not re.search(r"^Traceback|^error: |\wWarning: ", result.stderr, re.M), context
        assert "print(" not in code or result.stdout.strip(), context
        for expected in re.findall(r"# prints: (.*)", code):
            assert expected in result.stdout, context
        for output_name in re.findall(r" (?:-o|--output) ([\w./-]{2,})", code):
            assert (tmp_path / output_name).stat().st_size, context


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.M)
            anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
            assert anchor in anchors, target


def test_every_long_option_is_in_the_manual():
    manual = " ".join(page.read_text("utf-8") for page in MANUAL)
    documented_flags = set(re.findall(r"(?<![\w-])--[\w-]+", manual))
    missing = [
        (name, flag)
        for name, command in commands.commands.items()
        for option in command.params
        for flag in option.opts
        if flag.startswith("--") and flag not in documented_flags
    ]
    assert not missing
