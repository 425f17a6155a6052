"""Evaluates the expression of an `#if` once its macros are expanded, in the compiler's 64-bit arithmetic."""

import operator
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from treebind.base.patterns import regex
from treebind.front.preprocess import limits
from treebind.front.preprocess.source import CHARACTER
from treebind.front.preprocess.tokens import NUMBER

_TOKEN = regex(rf"(?:u8|[uUL])?{CHARACTER}|{NUMBER}|[\w$]+|&&|\|\||<<|>>|[<>=!]=|\S")
_INTEGER = regex(r"(?:0x([\da-f]+)|0b([01]+)|(0[0-7]*)|([1-9]\d{0,40}))(u?(?:l{0,2}|z)|(?:ll?|z)u)")
_UNIT = regex(r"\\(?:[0-7]{1,3}|x[\da-fA-F]+|u[\da-fA-F]{4}|U[\da-fA-F]{8}|.)|.")
_ESCAPES = {"a": 7, "b": 8, "t": 9, "n": 10, "v": 11, "f": 12, "r": 13, "e": 27}
_WORDS = {"and": "&&", "or": "||", "not": "!", "bitand": "&", "bitor": "|", "xor": "^", "compl": "~", "not_eq": "!="}
_WORDS |= {"true": "1", "false": "0"}
_LEVELS = (",", "? :", "||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {name: level for level, names in enumerate(_LEVELS, 1) for name in names.split()}
_UNARY = {f"unary{name}": len(_LEVELS) + 1 for name in "+-!~"}
_BINDING = _PRECEDENCE | _UNARY | {"(": 0}
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}


class ConditionError(Exception):
    """An expression that a compiler would reject."""


class Outcome(NamedTuple):
    holds: bool
    undefined_calls: tuple[str, ...]
    """Names that were called like macros, but are none. Each call counts as 0."""


class _Value(NamedTuple):
    number: int
    is_unsigned: bool = False
    divides_by_zero: bool = False
    """An error only if this reaches the result, since `&&`, `||` and `?:` skip operands."""


def _wrap(number: int, is_unsigned: bool, divides_by_zero: bool = False) -> _Value:
    number &= 2**64 - 1
    return _Value(number if is_unsigned or number < 2**63 else number - 2**64, is_unsigned, divides_by_zero)


@lru_cache(maxsize=4096)
def evaluate(expression: str) -> Outcome:
    pending = [_WORDS.get(token, token) for token in reversed(_TOKEN.findall(expression))]
    values: list[_Value] = []
    operators = ["("]
    calls = []
    while True:
        token = pending.pop() if pending else ""
        if token in ("(", "+", "-", "!", "~"):
            operators.append(token if token == "(" else f"unary{token}")
            if len(operators) > limits.EXPRESSION_DEPTH:
                raise ConditionError(f"it nests more than {limits.EXPRESSION_DEPTH} deep")
            continue
        values.append(_operand(token))
        if token.isidentifier() and pending[-1:] == ["("]:
            calls.append(token)
            _skip_parentheses(pending)
        while not pending or pending[-1] == ")":
            _reduce(values, operators, 1)
            if operators.pop() != "(" or bool(pending) != bool(operators):
                raise ConditionError("its parentheses or its '?' and ':' do not pair")
            if not pending:
                if values[0].divides_by_zero:
                    raise ConditionError("it divides by zero")
                return Outcome(values[0].number != 0, tuple(calls))
            pending.pop()
        _push_operator(pending.pop(), values, operators)


def _push_operator(token: str, values: list[_Value], operators: list[str]) -> None:
    if token not in _PRECEDENCE:
        raise ConditionError(f"an operator is missing before '{token}'")
    _reduce(values, operators, 1 if token == ":" else _PRECEDENCE[token] + (token == "?"))
    if token == ":" and operators.pop() != "?":
        raise ConditionError("':' follows no '?'")
    operators.append(token)


def _reduce(values: list[_Value], operators: list[str], level: int) -> None:
    while _BINDING[operators[-1]] >= level and operators[-1] != "?":
        name, right = operators.pop(), values.pop()
        if name == "unary!":
            values.append(_Value(int(not right.number), False, right.divides_by_zero))
        elif name in _UNARY:
            number = {"+": right.number, "-": -right.number, "~": ~right.number}[name[-1]]
            values.append(_wrap(number, right.is_unsigned, right.divides_by_zero))
        elif name == ":":
            left, test = values.pop(), values.pop()
            number, _, failed = left if test.number else right
            values.append(_wrap(number, left.is_unsigned or right.is_unsigned, failed or test.divides_by_zero))
        else:
            values.append(_binary(name, values.pop(), right))


def _binary(name: str, left: _Value, right: _Value) -> _Value:
    failed = left.divides_by_zero or right.divides_by_zero
    if name in ("&&", "||"):
        if bool(left.number) == (name == "||"):
            return _Value(int(name == "||"), False, left.divides_by_zero)
        return _Value(int(bool(right.number)), False, failed)
    if name == ",":
        return right._replace(divides_by_zero=failed)
    if name in ("<<", ">>"):
        count = min(abs(right.number), 64)
        goes_left = (name == "<<") == (right.number >= 0)
        return _wrap(left.number << count if goes_left else left.number >> count, left.is_unsigned, failed)
    is_unsigned = left.is_unsigned or right.is_unsigned
    a, b = _wrap(left.number, is_unsigned).number, _wrap(right.number, is_unsigned).number
    if name in _COMPARISONS:
        return _Value(int(_COMPARISONS[name](a, b)), False, failed)
    if name in _ARITHMETIC:
        return _wrap(_ARITHMETIC[name](a, b), is_unsigned, failed)
    if not b:
        return _Value(0, is_unsigned, True)
    quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return _wrap(quotient if name == "/" else a - quotient * b, is_unsigned, failed)


def _operand(token: str) -> _Value:
    if token.endswith("'") and len(token) > 2:
        return _character(token)
    if token.replace("$", "_").isidentifier():
        return _Value(0)
    if not (match := _INTEGER.fullmatch(token.replace("'", "").lower())):
        raise ConditionError(f"'{token}' is not an integer" if token else "an operand is missing at its end")
    number = next(int(digits, base) for digits, base in zip(match.groups(), (16, 2, 8, 10), strict=False) if digits)
    return _wrap(number, "u" in match[5] or number >= 2**63)


def _character(token: str) -> _Value:
    prefix, _, body = token[:-1].partition("'")
    number = 0
    units = _UNIT.findall(body)
    for unit in units:
        if len(unit) == 1:
            code = ord(unit)
        elif unit[1] in "01234567":
            code = int(unit[1:], 8)
        else:
            code = int(unit.lstrip("\\xuU"), 16) if len(unit) > 2 else _ESCAPES.get(unit[1], ord(unit[1]))
        number = code if prefix else (number << 8 | code & 0xFF) & 0xFFFFFFFF
    if not prefix and len(units) == 1 and number > 127:
        number -= 256
    return _wrap(number, prefix in ("u", "U"))


def _skip_parentheses(pending: list[str]) -> None:
    depth = 0
    while pending:
        token = pending.pop()
        depth += (token == "(") - (token == ")")
        if not depth:
            return
    raise ConditionError("its parentheses do not pair")
