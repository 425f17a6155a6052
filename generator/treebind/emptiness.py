"""A run that finds nothing is an error, which names the inputs and says why."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from treebind.base.diagnostics import TreebindError
from treebind.base.paths import short_path
from treebind.base.patterns import regex
from treebind.config.settings import Settings
from treebind.model.unit import Model
from treebind.surface.items import Surface

_COMMENT = regex(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_DIRECTIVE = regex(r"^[ \t]*#[ \t]*(\w*)(?:\\\n|[^\n])*", re.MULTILINE)
_MOST_NAMED = 5


def require_declarations(model: Model) -> None:
    if not model.declarations:
        why, fix = _why_empty(model.inputs)
        raise TreebindError("no-declarations", f"no declarations in {_names(model.inputs)}: {why}", fix=fix)


def require_members(surface: Surface, settings: Settings) -> None:
    if surface.module.members:
        return
    skipped = [outcome for outcome in surface.outcomes if outcome.python is None]
    counts = Counter(outcome.reason for outcome in skipped).most_common()
    why = ", ".join(f"{count} skipped as {reason}" for reason, count in counts) or "no declaration is public"
    fix = next((f"for {outcome.name}:\n{outcome.fix}" for outcome in skipped if outcome.fix), "")
    raise TreebindError("empty-module", f"nothing in {_names(settings.parse.inputs)} can be bound: {why}", fix=fix)


def _why_empty(inputs: Sequence[str]) -> tuple[str, str]:
    text = _COMMENT.sub("", "\n".join(Path(path).read_text("utf-8-sig", errors="replace") for path in inputs))
    directives = set(_DIRECTIVE.findall(text))
    if _DIRECTIVE.sub("", text).strip():
        if directives & {"if", "ifdef", "ifndef"}:
            return "the code is switched off by #if, or declares nothing", "define the macros that it tests, with -D"
        return "the text declares nothing that is visible outside it", "check that these are C or C++ headers"
    if "include" in directives:
        fix = "name those headers, or their folder, as the inputs"
        return "there are only includes of other headers, and none of the library's own declares anything", fix
    return "there is nothing but blank lines, comments and directives", ""


def _names(inputs: Sequence[str]) -> str:
    more = len(inputs) - _MOST_NAMED
    return ", ".join(map(short_path, inputs[:_MOST_NAMED])) + (f" and {more} more" if more > 0 else "")
