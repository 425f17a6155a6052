"""The units of the durations in a type."""

from collections.abc import Iterator
from fractions import Fraction

from treebind.model.queries import REALS, builtin_name, referent, type_arguments
from treebind.model.types import Named, Type, ValueArgument, unaliased

_SECONDS = {
    **dict.fromkeys(("nano", "nanoseconds"), Fraction(1, 10**9)),
    **dict.fromkeys(("micro", "microseconds"), Fraction(1, 10**6)),
    **dict.fromkeys(("milli", "milliseconds"), Fraction(1, 1000)),
    "centi": Fraction(1, 100),
    "deci": Fraction(1, 10),
    "seconds": Fraction(1),
    "minutes": Fraction(60),
    "hours": Fraction(3600),
    "days": Fraction(86_400),
    "weeks": Fraction(604_800),
    "months": Fraction(2_629_746),
    "years": Fraction(31_556_952),
}


def ticks_in(type_: Type) -> Iterator[Fraction]:
    """In seconds, for each duration of whole ticks at any depth."""
    plain = unaliased(referent(type_))
    if not isinstance(plain, Named) or plain.kind != "std":
        return
    name, arguments = plain.name.removeprefix("std::chrono::"), type_arguments(plain)
    if name in _SECONDS:
        yield _SECONDS[name]
    elif name != "duration":
        yield from (tick for argument in arguments for tick in ticks_in(argument))
    elif arguments and builtin_name(arguments[0]) not in REALS:
        yield _ratio(arguments[1]) if len(arguments) > 1 else Fraction(1)


def _ratio(type_: Type) -> Fraction:
    plain = unaliased(type_)
    if not isinstance(plain, Named):
        return Fraction(0)
    numbers = [each.value for each in plain.args or () if isinstance(each, ValueArgument) and each.value]
    return Fraction(*numbers[:2]) if numbers else _SECONDS.get(plain.name.removeprefix("std::"), Fraction(0))
