"""`report.json`: what became of each public declaration."""

import json
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import NotRequired, TypedDict

from treebind.config.paths import include_name
from treebind.config.settings import Settings
from treebind.diagnostics import Location, TreebindError
from treebind.surface.items import Origin, Outcome

FORMAT_VERSION = 1


class Row(TypedDict):
    name: str
    kind: str
    file: str
    line: int
    status: str
    signature: NotRequired[str]
    python: NotRequired[str]
    reason: NotRequired[str]
    detail: NotRequired[str]
    fix: NotRequired[str]
    guesses: NotRequired[list[str]]
    missing_symbol: NotRequired[str]


def report_rows(outcomes: Iterable[Outcome], settings: Settings, missing: Mapping[Origin, str]) -> list[Row]:
    """`missing` has the symbol of each declaration that no linked library defines."""
    file_name = cache(lambda path: include_name(path, settings.parse.include_dirs))
    rows = []
    for outcome in outcomes:
        status = "skipped" if outcome.python is None else "bound"
        file, line, _ = outcome.location
        row = Row(name=outcome.name, kind=outcome.kind, file=file_name(file), line=line, status=status)
        if outcome.signature:
            row["signature"] = outcome.signature
        if outcome.python is None:
            row.update({"reason": outcome.reason, "detail": outcome.detail, "fix": outcome.fix})
        else:
            row["python"] = outcome.python
        if outcome.guesses:
            row["guesses"] = list(outcome.guesses)
        if symbol := missing.get(Origin(outcome.name, outcome.location)):
            row["missing_symbol"] = symbol
        rows.append(row)
    return sorted(rows, key=lambda row: (row["file"], row["line"]))


def render_report(module: str, rows: Iterable[Row]) -> str:
    lines = ",\n".join(f"    {json.dumps(row)}" for row in rows)
    head = f'  "format_version": {FORMAT_VERSION},\n  "module": {json.dumps(module)},\n'
    return f'{{\n{head}  "declarations": [\n{lines}\n  ]\n}}\n'


def read_report(path: Path) -> tuple[str, list[Row]]:
    """The module's name and the rows."""
    try:
        report = json.loads(path.read_bytes())
        rows = report["declarations"]
        if report["format_version"] == FORMAT_VERSION and all(row.keys() >= Row.__required_keys__ for row in rows):
            return report["module"], rows
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    fix = "run `treebind generate` again"
    raise TreebindError("bad-report", "the report is damaged, or from another treebind", Location(str(path)), fix)
