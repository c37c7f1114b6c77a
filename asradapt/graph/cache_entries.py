"""File names and the report format shared by the compiled cache entries."""

import json
from pathlib import Path
from typing import Any

LM_DIRECTORY = "lm"
GRAPH_DIRECTORY = "graph"
REPORT_FILE = "report.json"


def write_report(entry: Path, added_words: dict[str, str], notes: list[str]) -> None:
    (entry / REPORT_FILE).write_text(
        json.dumps({"added_words": added_words, "notes": notes}), "utf-8"
    )


def read_report(entry: Path) -> dict[str, Any]:
    return json.loads((entry / REPORT_FILE).read_bytes())
