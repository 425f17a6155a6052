"""Which calls may wait for another thread that needs Python, and so must be able to give up the GIL."""

import re
from collections.abc import Iterable

from treebind.analysis.hierarchy import functions_of
from treebind.base.once import cached_property
from treebind.base.patterns import regex
from treebind.base.words import words
from treebind.config.settings import Settings
from treebind.contracts import vocabulary as names
from treebind.lower.blocking import Blocking
from treebind.model.declarations import Declaration, Function, Record, Variable
from treebind.model.queries import builtin_name, function_in, pointee, referent, std_name, type_arguments
from treebind.model.types import Array, Named, Type, unaliased, unqualified
from treebind.model.unit import Model
from treebind.plan.expressions import Waits

_PYTHON_TYPE = regex(r"pybind11::|treebind::|_object$|PyObject$")
_HARMLESS = regex(
    r"(?:\bstatic_cast\s*<[\w :*&]+>|\b(?:if|switch|return|sizeof)|[-+*/%&|^=!?:,])\s*\("
    r"|\.\s*(?:size|empty)\s*\(\s*\)|(?:\)|\belse)\s*\{",
    re.ASCII,
)
"""Brackets that group, branch, cast or count."""
_MAY_BLOCK = regex(r"[({]|\b(?:goto|new|delete|nullptr|co_await)\b")
_RETURNED_LIST = regex(r"\breturn\s*\{")


class Waiting:
    def __init__(self, model: Model, settings: Settings) -> None:
        self._model, self._settings = model, settings
        self._blocking = Blocking(model)

    @cached_property
    def is_possible(self) -> bool:
        """Whether the library takes callbacks."""
        return any(map(_takes_callback, self._model.declarations)) and not self._needs_gil

    @cached_property
    def _needs_gil(self) -> bool:
        """A library that uses Python itself counts on having the GIL."""
        return self._model.uses_python((*self._settings.extra_cpp, *self._settings.sources))

    def of(self, function: Function) -> Waits | None:
        """None if it need never give up the GIL."""
        if function.constexpr or function.defaulted or function.location.file in self._settings.extra_cpp:
            return None
        seen = self._blocking.of(function)
        if not (seen or self.is_possible) or self._needs_gil:
            return None
        if any(_is_of_python(type_) for type_ in (function.result, *(each.type for each in function.parameters))):
            return None
        if seen or not self._may_wait(function):
            return seen
        return "for_events" if _is_like_event_loop(function) else "perhaps"

    def _may_wait(self, function: Function) -> bool:
        if function.kind == "constructor" and self._is_inert(Named(function.scope)):
            return False
        body = self._model.body(function) if function.defined and not function.virtual else None
        if body is None:
            return True
        text = _HARMLESS.sub("", body.text.lstrip().removeprefix("{"))
        return bool(_MAY_BLOCK.search(_RETURNED_LIST.sub("", text) if self._is_inert(function.result) else text))

    def _is_inert(self, type_: Type) -> bool:
        """Whether making one runs no constructor that anyone wrote."""
        plain = unqualified(type_)
        if isinstance(plain, Array):
            return self._is_inert(plain.element)
        if not isinstance(plain, Named) or plain.kind == "enum":
            return True
        record = self._model.record(plain)
        if record is None or not record.complete or record.bases or functions_of(record, "constructor"):
            return False
        return all(self._is_inert(each.type) for each in record.fields)


def _is_like_event_loop(function: Function) -> bool:
    """A method starts with its verb, and a C function ends with it. One that is given text has a job to do."""
    parts = [word for word in words(function.simple_name) if word not in names.listed("how_long")]
    verbs = parts[-1:] if function.kind == "function" else parts[:1]
    given = (pointee(each.type) or referent(each.type) for each in function.parameters)
    has_text = any(builtin_name(each) == "char" or "string" in std_name(each) for each in given)
    return not has_text and not names.listed("looping").isdisjoint(verbs)


def _takes_callback(declaration: Declaration) -> bool:
    match declaration:
        case Record():
            return any(map(_takes_callback, declaration.members))
        case Function():
            return declaration.virtual or _has_function(each.type for each in declaration.parameters)
        case Variable():
            return _has_function([declaration.type])
        case _:
            return False


def _has_function(types: Iterable[Type]) -> bool:
    for type_ in map(referent, types):
        plain = unaliased(type_)
        if function_in(type_) or std_name(type_) == "function":
            return True
        if isinstance(plain, Named) and plain.args and _has_function(type_arguments(plain)):
            return True
    return False


def _is_of_python(type_: Type) -> bool:
    plain = unaliased(type_)
    if isinstance(plain, Named):
        return bool(_PYTHON_TYPE.match(plain.name)) or any(map(_is_of_python, type_arguments(plain)))
    target = getattr(plain, "target", None)
    return target is not None and _is_of_python(target)
