"""Deduces a template's parameters by laying a pattern over actual arguments. The caller checks by substituting."""

from dataclasses import replace

from treebind.model.types import (
    Array,
    FunctionType,
    MemberPointer,
    Named,
    Pointer,
    Reference,
    Type,
    ValueArgument,
    unaliased,
)
from treebind.parse.syntax import TemplateParameterSyntax
from treebind.resolve.scopes import Bound, Pack

Arguments = tuple[Type | ValueArgument, ...]


def deduce(
    parameters: tuple[TemplateParameterSyntax, ...], pattern: Arguments, arguments: Arguments
) -> dict[str, Bound] | None:
    """What each parameter stands for, or None if one is left open."""
    packs = {parameter.name for parameter in parameters if parameter.pack}
    found: dict[str, Bound] = {}
    _match_all(pattern, arguments, packs, found)
    return found if all(parameter.name in found for parameter in parameters) else None


def _parameter(pattern: Type | ValueArgument) -> str:
    if isinstance(pattern, ValueArgument):
        return pattern.code if pattern.value is None else ""
    return pattern.name if isinstance(pattern, Named) and pattern.kind == "parameter" else ""


def _match_all(patterns: Arguments, arguments: Arguments, packs: set[str], found: dict[str, Bound]) -> None:
    for index, pattern in enumerate(patterns):
        if _parameter(pattern) in packs:
            found.setdefault(_parameter(pattern), Pack(arguments[index:]))
        elif index < len(arguments):
            _match(pattern, arguments[index], packs, found)


def _match(
    pattern: Type | ValueArgument, actual: Type | ValueArgument, packs: set[str], found: dict[str, Bound]
) -> None:
    if isinstance(pattern, ValueArgument) or isinstance(actual, ValueArgument):
        if name := _parameter(pattern):
            found.setdefault(name, actual)
        return
    pattern, plain = unaliased(pattern), unaliased(actual)
    if isinstance(pattern, Named) and pattern.kind == "parameter":
        if pattern.args is not None and isinstance(plain, Named):
            actual = replace(plain, args=None)
        elif pattern.const and not isinstance(plain, Reference | Array | FunctionType):
            actual = replace(plain, const=False)
        found.setdefault(pattern.name, actual)
    if type(pattern) is type(plain):
        _match_all(_children(pattern), _children(plain), packs, found)


def _children(type_: Type | ValueArgument) -> Arguments:
    match type_:
        case Named():
            return type_.args or ()
        case Pointer() | Reference():
            return (type_.target,)
        case MemberPointer():
            return type_.owner, type_.target
        case Array():
            return (type_.element,)
        case FunctionType():
            return type_.result, *type_.parameters
    return ()


def specificity(pattern: Type | ValueArgument) -> int:
    """The size of a pattern, without its parameters. Of the specialisations that fit, the largest is chosen."""
    if not isinstance(pattern, ValueArgument):
        pattern = unaliased(pattern)
    own = 0 if _parameter(pattern) else 2
    return own + getattr(pattern, "const", False) + sum(map(specificity, _children(pattern)))
