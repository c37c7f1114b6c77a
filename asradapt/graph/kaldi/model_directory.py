"""Listing a Vosk model's files, and assembling a model directory with another graph."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from asradapt.errors import AsradaptError
from asradapt.system.temp_paths import create_temp_directory, link_or_copy

ACOUSTIC_MODEL = "am/final.mdl"
OPTIONS = "conf/model.conf"
STATIC_GRAPH = "graph/HCLG.fst"
LEXICON_GRAPH = "graph/HCLr.fst"
GRAMMAR = "graph/Gr.fst"
WORDS = "graph/words.txt"
DISAMBIGUATION_IDS = "graph/disambig_tid.int"
WORD_BOUNDARIES = "graph/phones/word_boundary.int"

MODEL_SUBDIRECTORIES = ("am", "conf", "graph", "ivector", "rescore", "rnnlm")
NOTICE_PREFIXES = ("README", "LICEN", "COPYING", "NOTICE", "AUTHORS")
# Old models keep these at the top level, and have no options file: Vosk has theirs built in.
FLAT_FILES = (
    *(ACOUSTIC_MODEL, STATIC_GRAPH, LEXICON_GRAPH, GRAMMAR, WORDS, DISAMBIGUATION_IDS),
    *(WORD_BOUNDARIES, "conf/mfcc.conf", "conf/fbank.conf", "conf/pitch.conf"),
    "am/global_cmvn.stats",
)
FLAT_OPTIONS = {
    "max-active": "7000",
    "beam": "13.0",
    "lattice-beam": "6.0",
    "acoustic-scale": "1.0",
    "frame-subsampling-factor": "3",
    "endpoint.silence-phones": "1:2:3:4:5:6:7:8:9:10",
    "endpoint.rule2.min-trailing-silence": "0.5",
    "endpoint.rule3.min-trailing-silence": "1.0",
    "endpoint.rule4.min-trailing-silence": "2.0",
}


def _list_files(directory: Path, name: str) -> dict[str, Path]:
    return {
        f"{name}/{path.relative_to(directory).as_posix()}": path
        for path in sorted(directory.rglob("*"))
        if path.is_file() and not path.name.startswith(".")
    }


def list_model_files(model_dir: Path) -> dict[str, Path]:
    """Return the path of each model file, keyed by its name in Vosk's current layout."""
    model_dir = model_dir.resolve()
    files: dict[str, Path] = {}
    for directory in MODEL_SUBDIRECTORIES:
        files |= _list_files(model_dir / directory, directory)
    if ACOUSTIC_MODEL not in files:
        flat = {name: model_dir / Path(name).name for name in FLAT_FILES}
        files |= {name: path for name, path in flat.items() if path.is_file()}
    if ACOUSTIC_MODEL not in files:
        raise AsradaptError(
            f"{model_dir}: not a Vosk model, as it has no {ACOUSTIC_MODEL}. "
            "Name the unpacked directory that contains am/ and graph/."
        )
    for path in sorted(model_dir.iterdir()):
        if path.is_file() and path.name.upper().startswith(NOTICE_PREFIXES):
            files[path.name] = path
    return files


def read_model_options(files: dict[str, Path]) -> dict[str, str]:
    """Return the decoder options, keyed by name without the leading dashes."""
    if OPTIONS not in files:
        return dict(FLAT_OPTIONS)
    options = {}
    for line in files[OPTIONS].read_text("utf-8", errors="replace").splitlines():
        name, _, value = line.partition("#")[0].strip().partition("=")
        if name:
            options[name.removeprefix("--")] = value or "true"
    return options


def assemble_model(
    model_dir: Path,
    graph_dir: Path | None,
    options: dict[str, str],
    directory: Path,
    transfer_file: Callable[[Path, Path], object],
) -> None:
    """Write a model to `directory`; `transfer_file(source, target)` copies or links a file."""
    files = list_model_files(model_dir)
    options = read_model_options(files) | {
        name.removeprefix("--"): options[name] for name in options
    }
    if graph_dir is not None:
        files = {name: path for name, path in files.items() if not name.startswith("graph/")}
        files |= _list_files(graph_dir.resolve(), "graph")
    files.pop(OPTIONS, None)
    for name, source in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        transfer_file(source, directory / name)
    (directory / OPTIONS).parent.mkdir(exist_ok=True)
    lines = (f"--{name}={value}\n" for name, value in options.items())
    (directory / OPTIONS).write_bytes("".join(lines).encode())


@contextmanager
def create_model_overlay(
    model_dir: Path, graph_dir: Path | None, options: dict[str, str]
) -> Iterator[Path]:
    """Yield a temporary directory for `vosk.Model`, with `graph_dir` and `options` applied."""
    with create_temp_directory() as directory:
        assemble_model(model_dir, graph_dir, options, directory, link_or_copy)
        yield directory
