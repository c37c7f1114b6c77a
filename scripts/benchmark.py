"""Shared benchmark utilities: data paths, timing and table output."""

import os
import resource
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("ASRADAPT_DATA", ROOT.parent / "shared" / "data"))
WORK = ROOT / ".cache" / "benchmarks"  # profiles and other by-products
CLI = [sys.executable, "-m", "asradapt"]


@dataclass(frozen=True)
class Measurement:
    stdout: str
    wall_s: float
    cpu_s: float
    peak_mb: float


# A child's peak memory is never below its parent's, so a small process starts the command.
_MEASURE = r"""
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:])
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print("\n", time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(bool(status))
"""


def measure_command(*command: object) -> Measurement:
    """Run `command` to completion; return its output, times and peak memory."""
    launcher = [sys.executable, "-S", "-c", _MEASURE, *map(str, command)]
    output = subprocess.run(launcher, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
    stdout, figures = output.rstrip().rsplit("\n", 1)
    return Measurement(stdout, *map(float, figures.split()))


def _get_cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def measure_cpu_time[Result](function: Callable[[], Result]) -> tuple[Result, float]:
    """Return the result of `function` and its CPU seconds, including forked workers."""
    started = _get_cpu_seconds()
    return function(), _get_cpu_seconds() - started


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, a row at a time as each is measured."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
