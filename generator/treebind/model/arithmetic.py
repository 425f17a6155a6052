"""Literals, conversions and operators on constants, as a 64-bit Unix compiler computes them."""

import math
import operator
import re
import struct
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from treebind.base.patterns import regex
from treebind.model.declarations import Constant
from treebind.model.types import Builtin, Pointer, Type, unaliased, unqualified


class Value(NamedTuple):
    """What is known of an expression."""

    type: Type | None = None
    constant: Constant | None = None
    null: bool = False
    part: "Callable[[int | str], Value] | None" = None
    """For a constant array or aggregate, gives the item at an index or the field of a name."""


BOOL, CHAR, INT, DOUBLE, SIZE = (Builtin(name) for name in ("bool", "char", "int", "double", "size_t"))
UNKNOWN = Value()

_BY_WIDTH = {8: "signed char", 16: "short", 32: "int", 64: "long"}
_SIGNED_ALIASES = (
    {f"int{kind}{bits}_t": name for bits, name in _BY_WIDTH.items() for kind in ("", "_least")}
    | {f"int_fast{bits}_t": "signed char" if bits == 8 else "long" for bits in _BY_WIDTH}
    | {"intptr_t": "long", "intmax_t": "long"}
)
INTEGER_ALIASES = (
    _SIGNED_ALIASES
    | {f"u{alias}": f"unsigned {name.removeprefix('signed ')}" for alias, name in _SIGNED_ALIASES.items()}
    | {"size_t": "unsigned long", "ssize_t": "long", "ptrdiff_t": "long"}
)
_WIDTHS = {"char": 8, "short": 16, "int": 32, "long": 64, "long long": 64, "__int128": 128}
_LAYOUTS = (
    {name: (bits, True) for name, bits in _WIDTHS.items()}
    | {f"unsigned {name}": (bits, False) for name, bits in _WIDTHS.items()}
    | {"bool": (8, False), "signed char": (8, True), "wchar_t": (32, True)}
    | {"char8_t": (8, False), "char16_t": (16, False), "char32_t": (32, False)}
)
_LAYOUTS |= {alias: _LAYOUTS[name] for alias, name in INTEGER_ALIASES.items()}
FLOAT_SIZES = {"float": 4, "double": 8, "long double": 16}

_INTEGER = regex(r"(0[xX][0-9a-fA-F]+|0[bB][01]+|\d+)([uUlLzZ]{0,3})")
_ESCAPE = regex(rb"\\(?:x([0-9a-fA-F]+)|([0-7]{1,3})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|(.))", re.DOTALL)
_ESCAPES = {b"n": b"\n", b"t": b"\t", b"r": b"\r", b"a": b"\a", b"b": b"\b", b"f": b"\f", b"v": b"\v", b"e": b"\x1b"}
_CHARACTER_TYPES = {"": "char", "u8": "char", "L": "wchar_t", "u": "char16_t", "U": "char32_t"}


def integer_layout(type_: Type | None) -> tuple[int, bool] | None:
    """The width and signedness of an integer type."""
    plain = type_ and unaliased(type_)
    return _LAYOUTS.get(plain.name) if isinstance(plain, Builtin) else None


def float_size(type_: Type | None) -> int:
    plain = type_ and unaliased(type_)
    return FLOAT_SIZES.get(plain.name, 0) if isinstance(plain, Builtin) else 0


def is_arithmetic(type_: Type | None) -> bool:
    return integer_layout(type_) is not None or float_size(type_) > 0


def smallest_type(number: int, names: tuple[str, ...] = ("int", "unsigned int", "long", "unsigned long")) -> Builtin:
    fitting = (name for name in names if _wrap(number, *_LAYOUTS[name]) == number)
    return Builtin(next(fitting, names[-1]))


def _wrap(number: int, bits: int, signed: bool) -> int:
    number &= (1 << bits) - 1
    return number - (1 << bits) if signed and number >> (bits - 1) else number


def _single(number: float) -> float:
    """The nearest `float`."""
    try:
        return float(struct.unpack("f", struct.pack("f", number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)


def shortest_single(number: float) -> float:
    """A short number that is the same `float`, as 0.1 is for `0.1f`. One that needs all its digits stays exact."""
    shortened = (float(f"{number:.{digits}g}") for digits in range(1, 8))
    return next((each for each in shortened if _single(each) == _single(number)), float(number))


def number_literal(word: str) -> Value:
    word = word.replace("'", "")
    if len(word) > 400:
        return UNKNOWN
    try:
        if not (match := _INTEGER.fullmatch(word)):
            name = {"f": "float", "l": "long double"}.get(word[-1].lower())
            digits = word[:-1] if name else word
            real = float.fromhex(digits) if word[:2] in ("0x", "0X") else float(digits)
            return convert(Value(DOUBLE, real), Builtin(name or "double"))
        digits, suffix = match[1], match[2].lower()
        number = int(digits, 8 if digits[0] == "0" and digits.isdigit() else 0)
    except (ValueError, OverflowError):
        return UNKNOWN
    ranks = ("long long",) if "ll" in suffix else ("long",) if suffix.strip("u") else ("int", "long")
    signs = ("unsigned ",) if "u" in suffix else ("", "unsigned ") if digits[0] == "0" else ("",)
    names = (*(sign + rank for rank in ranks for sign in signs), f"unsigned {ranks[-1]}")
    return Value(smallest_type(number, names), number) if number < 1 << 64 else UNKNOWN


def _unescape(text: str, wide: bool) -> bytes:
    def replacement(match: re.Match[bytes]) -> bytes:
        if match[5]:
            return _ESCAPES.get(match[5], match[5])
        code = int(match[2], 8) if match[2] else int(match[1] or match[3] or match[4], 16)
        if wide or match[3] or match[4]:
            return chr(min(code, sys.maxunicode)).encode(errors="replace")
        return bytes([code & 0xFF])

    return _ESCAPE.sub(replacement, text.encode(errors="replace"))


def character_literal(word: str) -> Value:
    prefix, _, rest = word.partition("'")
    data = _unescape(rest[:-1], bool(prefix))
    if prefix:
        return Value(Builtin(_CHARACTER_TYPES.get(prefix, "int")), ord(data.decode(errors="replace")[:1] or "\0"))
    return convert(Value(INT, int.from_bytes(data)), CHAR if len(data) == 1 else INT)


def string_literal(words: list[str]) -> Value:
    """Adjacent string literals. A byte that is not UTF-8 is a lone surrogate, as in `os.fsdecode`."""
    data, character = b"", "char"
    for word in words:
        prefix, _, rest = word.partition('"')
        text = rest.rpartition('"')[0]
        if encoding := prefix.removesuffix("R"):
            character = _CHARACTER_TYPES.get(encoding, character)
        if prefix.endswith("R"):
            data += text.partition("(")[2].rpartition(")")[0].encode(errors="replace")
        else:
            data += _unescape(text, character != "char")
    # The type of `u8""` depends on the standard.
    type_ = None if any(word.startswith("u8") for word in words) else Pointer(Builtin(character, const=True))
    return Value(type_, data.decode(errors="surrogateescape"))


def convert(value: Value, type_: Type) -> Value:
    """Convert to an arithmetic type."""
    constant = value.constant
    if constant is None or isinstance(constant, str):
        return Value(type_)
    if unqualified(type_) == BOOL:
        return Value(type_, bool(constant))
    if layout := integer_layout(type_):
        return Value(type_, _wrap(int(constant), *layout) if math.isfinite(constant) else None)
    return Value(type_, _single(constant) if float_size(type_) == 4 else float(constant))


def _promoted(type_: Type) -> Type:
    layout = integer_layout(type_)
    return INT if layout and layout[0] < 32 else unqualified(type_)


def common_type(left: Type | None, right: Type | None) -> Type | None:
    """The usual arithmetic conversions."""
    if left is None or right is None or not is_arithmetic(left) or not is_arithmetic(right):
        return None

    def rank(type_: Type) -> tuple[int, int, bool, bool]:
        bits, signed = integer_layout(type_) or (0, True)
        return float_size(type_), bits, not signed, type_ == Builtin("long long")

    return max(_promoted(left), _promoted(right), key=rank)


def _divide(left: float, right: float) -> float:
    if isinstance(left, int) and isinstance(right, int):
        return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)
    return left / right if right else math.copysign(math.inf, left) if left else math.nan


_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = _COMPARISONS | {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": lambda left, right: left - _divide(left, right) * right,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": lambda left, right: left << min(right, 128),
    ">>": lambda left, right: left >> min(right, 128),
}


def binary(symbol: str, left: Value, right: Value) -> Value:
    shift = symbol in ("<<", ">>")
    common = common_type(left.type, left.type if shift else right.type)
    result = BOOL if symbol in _COMPARISONS else common
    if common is None or result is None or symbol not in _OPERATORS:
        return Value(result)
    operands = convert(left, common).constant, right.constant if shift else convert(right, common).constant
    if None in operands:
        return Value(result)
    try:
        return convert(Value(result, _OPERATORS[symbol](*operands)), result)
    except (TypeError, ValueError, ArithmeticError):  # C++ rejects the operation too.
        return Value(result)


def unary(symbol: str, value: Value) -> Value:
    constant = value.constant
    if symbol == "!":
        return Value(BOOL, None if constant is None else not constant)
    if value.type is None or not is_arithmetic(value.type):
        return UNKNOWN
    type_ = _promoted(value.type)
    if constant is None or isinstance(constant, str):
        return Value(type_)
    if symbol == "~":
        return convert(Value(type_, ~int(constant)), type_) if isinstance(constant, int) else UNKNOWN
    return convert(Value(type_, -constant if symbol == "-" else constant), type_)


def limit(type_: Type, name: str) -> Value | None:
    """A member of `std::numeric_limits`."""
    values: dict[str, float] = {}
    if layout := integer_layout(type_):
        bits, signed = layout
        if name in ("digits", "digits10"):
            return Value(INT, bits - signed if name == "digits" else int((bits - signed) * math.log10(2)))
        if name == "is_signed":
            return Value(BOOL, signed)
        lowest = -(1 << bits - 1) if signed else 0
        values = {"min": lowest, "lowest": lowest, "max": (1 << bits - signed) - 1}
    elif size := float_size(type_):
        info = sys.float_info
        most, least, epsilon = (
            (info.max, info.min, info.epsilon) if size > 4 else (2.0**128 - 2.0**104, 2.0**-126, 2.0**-23)
        )
        values = {"infinity": math.inf, "quiet_NaN": math.nan}
        if size <= 8:
            values |= {"max": most, "lowest": -most, "min": least, "epsilon": epsilon}
    return convert(Value(type_, values[name]), type_) if name in values else None
