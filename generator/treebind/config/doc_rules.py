"""Rules that are written in a header's doc comments."""

import re
import tomllib

from treebind.base.diagnostics import Location, TreebindError
from treebind.base.patterns import regex
from treebind.config.convert import from_table
from treebind.config.document import uncapitalise
from treebind.config.rules import Rule

_TOKEN = regex(r""""(?:\\.|[^"\\])*"|'[^']*'|.""", re.DOTALL)


def parse_doc_rule(text: str, location: Location) -> Rule:
    """Read what follows `@treebind`: the body of a TOML inline table, in which a bare key means true."""
    entries = [entry if "=" in entry else f"{entry} = true" for entry in _entries(text) if entry]
    example = 'write keys and values as in TOML: @treebind property, rename = "shape"'
    if not entries:
        raise TreebindError("bad-doc-rule", "`@treebind` has no rule after it", location, example)
    try:
        table = tomllib.loads("\n".join(entries))
    except tomllib.TOMLDecodeError as error:
        cause = uncapitalise(str(error).partition(" (at ")[0])
        raise TreebindError("bad-doc-rule", f"cannot read `@treebind {text}`: {cause}", location, example) from None
    if "match" in table:
        fix = "remove `match`, or move the rule to treebind.toml"
        raise TreebindError("bad-doc-rule", "a rule in a comment applies to its own declaration", location, fix)
    return from_table(Rule, table, lambda _: location)


def _entries(text: str) -> list[str]:
    """Split at the commas that no bracket or string holds."""
    entries, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        if token == "," and depth == 0:
            entries.append("")
        else:
            entries[-1] += token
    return [entry.strip() for entry in entries]
