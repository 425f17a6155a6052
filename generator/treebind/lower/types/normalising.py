"""One text for the usual spellings of a value that only C++ can compute, so that a diff compares what it means.

Constants and aliases give way to what they stand for. Numbers, durations and infinity each get one form.
"""

import re
from fractions import Fraction

from treebind.base.patterns import regex
from treebind.model.arithmetic import number_literal
from treebind.model.declarations import Alias, Constant, Expression, Variable
from treebind.model.queries import identity
from treebind.model.types import is_const
from treebind.model.unit import Model

_MOST_NESTED = 8
_LONGEST = 2000
_NUMBER = r"0[xX][\da-fA-F][\da-fA-F']*|(?:\d[\d']*\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?"
_PIECE = regex(
    rf"""(?P<text>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
    rf"|(?P<name>(?:::)?[A-Za-z_]\w*(?:::\w+)*)"
    rf"|(?P<number>{_NUMBER})(?P<suffix>\w*)"
)
_SUFFIXES = {
    "ns": "nanoseconds",
    "us": "microseconds",
    "ms": "milliseconds",
    "s": "seconds",
    "min": "minutes",
    "h": "hours",
}
_SECONDS = dict(zip(_SUFFIXES.values(), map(Fraction, ("1e-9", "1e-6", "1e-3", "1", "60", "3600")), strict=True))
_DURATION = regex(rf"(?:::)?std::chrono::({'|'.join(_SECONDS)})(?:[({{](-?\d{{1,30}}(?:\.\d+)?)[)}}]|::zero\(\))")
_INFINITY = regex(
    r"(?:::)?std::numeric_limits<[\w ]+>::infinity\(\)|\bINFINITY\b|\bHUGE_VALF?\b"
    r"|(\()?__builtin_(?:inf|huge_val)[fl]?\(\)(?(1)\))"
)


def normalised(model: Model, expression: Expression, depth: int = 0) -> str:
    if expression.value is not None:
        return _constant(expression.value)
    text = expression.code or expression.text
    if len(text) > _LONGEST:
        return text

    def piece(match: re.Match[str]) -> str:
        if match["number"]:
            return _number(match["number"], match["suffix"]) or match[0]
        is_ours = match[0].startswith("::") and not match[0].startswith("::std::") and text[: match.start()][-1:] != ">"
        return (is_ours and depth < _MOST_NESTED and _meaning(model, match[0], depth)) or match[0]

    return _DURATION.sub(_duration, _INFINITY.sub("inf", _PIECE.sub(piece, text)))


def _constant(value: Constant) -> str:
    if isinstance(value, str):
        return f'"{value.encode("unicode_escape").decode()}"'
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return str(int(value) if is_whole else value).lower()


def _number(digits: str, suffix: str) -> str | None:
    if (value := number_literal(digits).constant) is None:
        return None
    number = _constant(value)
    if suffix in _SUFFIXES:
        return f"std::chrono::{_SUFFIXES[suffix]}({number})"
    return None if suffix.strip("uUlLfFzZ") else number


def _duration(match: re.Match[str]) -> str:
    seconds = Fraction(match[2] or 0) * _SECONDS[match[1]]
    return f"std::chrono::seconds({_constant(float(seconds))})"


def _meaning(model: Model, name: str, depth: int) -> str | None:
    match model.find(name):
        case [Variable(initializer=Expression() as value, kind="variable", template=None) as constant]:
            return normalised(model, value, depth + 1) if is_const(constant.type) else None
        case [Alias(template=None) as alias]:
            return f"::{identity(alias.target)}"
    return None
