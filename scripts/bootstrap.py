"""Create .venv from .python-version and requirements.lock, with asradapt installed editable.

Only the standard library is needed: uv is installed in .cache/uv. It uses an installed Python of
the required version, or downloads one.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LOCK_PATH = ROOT / "requirements.lock"
UV_REQUIREMENT = "uv>=0.14"
UV_ENVIRONMENT = ROOT / ".cache" / "uv"
UV_SCRIPTS = UV_ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
UV_PATH = UV_SCRIPTS / ("uv.exe" if os.name == "nt" else "uv")


def run_command(*command: object) -> None:
    """Run `command` in the checkout, and exit if it fails."""
    arguments = [str(argument) for argument in command]
    if status := subprocess.run(arguments, cwd=ROOT).returncode:
        sys.exit(f"error: `{' '.join(arguments)}` exited with status {status}.")


def install_uv() -> None:
    if not UV_PATH.exists():
        run_command(sys.executable, "-m", "venv", "--clear", UV_ENVIRONMENT)
        run_command(UV_SCRIPTS / "python", "-m", "pip", "install", "--quiet", UV_REQUIREMENT)


def install_project(extras: list[str]) -> None:
    print("Installing asradapt in .venv. The first run compiles PocketSphinx.", file=sys.stderr)
    run_command(UV_PATH, "venv", "--quiet", "--allow-existing", ".venv")
    project = f".[{','.join(extras)}]" if extras else "."
    options = ["--quiet", "--python", ".venv", "--constraints", LOCK_PATH.name]
    run_command(UV_PATH, "pip", "install", *options, "--editable", project)


def update_lock() -> None:
    """Pin the latest releases for all platforms. Unlike uv.lock, the output names no index."""
    run_command(
        *(UV_PATH, "pip", "compile", "pyproject.toml", "--quiet", "--universal", "--upgrade"),
        *("--extra", "test", "--extra", "lint", "--no-annotate", "--output-file", LOCK_PATH.name),
        *("--custom-compile-command", "python3 scripts/bootstrap.py --update-lock"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extras", nargs="*", metavar="EXTRA", help="such as test, lint or cluster")
    parser.add_argument(
        "--update-lock", action="store_true", help="only regenerate requirements.lock"
    )
    arguments = parser.parse_args()
    install_uv()
    if arguments.update_lock:
        update_lock()
    else:
        install_project(arguments.extras)


if __name__ == "__main__":
    main()
