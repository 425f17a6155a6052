"""Macro definitions, and a table that remembers every state it has been in."""

from bisect import bisect_right
from enum import Enum, auto
from typing import NamedTuple

from treebind.base.once import cached_property
from treebind.base.patterns import regex
from treebind.base.states import digest_of
from treebind.front.preprocess.source import SourceFile
from treebind.front.preprocess.tokens import IDENTIFIER, PAINT, name_set, tokenize, trim

KEPT_AS_WRITTEN = name_set(
    "__host__ __device__ __global__ __shared__ __constant__ __managed__ __forceinline__ __launch_bounds__ "
    "__grid_constant__ NULL"
)
"""Never expanded: CUDA's headers define its qualifiers away, and the parser must see them."""

DYNAMIC = name_set("__FILE__ __FILE_NAME__ __BASE_FILE__ __LINE__ __COUNTER__ __DATE__ __TIME__ __TIMESTAMP__")
_CHANGES_PER_DIGEST = 128
_PARAMETER = regex(rf"\s*(?:({IDENTIFIER})\s*(\.\.\.)?|\.\.\.)\s*")


class MacroError(Exception):
    """A malformed definition or use. The text around it is still usable."""


class Step(Enum):
    TOKENS = auto()
    EXPANDED = auto()
    """An argument, after its own expansion."""
    WRITTEN = auto()
    STRINGIZED = auto()
    PASTE = auto()
    COMMA = auto()
    """GNU's `, ## __VA_ARGS__`."""
    OPTIONAL = auto()
    STRINGIZED_OPTIONAL = auto()


class Part(NamedTuple):
    step: Step
    argument: int = 0
    tokens: list[str] = []  # noqa: RUF012 (a tuple's default, never changed)
    parts: "tuple[Part, ...]" = ()


class Body(NamedTuple):
    arity: int
    is_variadic: bool
    parts: tuple[Part, ...]
    pastes: bool


class Macro:
    """`text` is all that follows the name. Most macros are never used, so it is read only when needed."""

    def __init__(self, name: str, text: str, source: SourceFile | None = None, offset: int = 0) -> None:
        self.name = name
        self.text = text
        self.source = source
        self.offset = offset
        self.is_function = text[:1] == "("

    @cached_property
    def body(self) -> Body:
        text = self.text.replace("\r", " ")
        names: list[str] = []
        is_variadic = False
        if self.is_function:
            written, closed, text = text[1:].partition(")")
            for parameter in written.split(",") if written.strip() or not closed else ():
                match = _PARAMETER.fullmatch(parameter)
                if not match or not closed or is_variadic:
                    raise MacroError(f"macro '{self.name}' has a malformed parameter list")
                is_variadic = "..." in parameter
                names.append(match[1] or "__VA_ARGS__")
        tokens = trim(tokenize(text))
        if "%:" in text:
            tokens = [{"%:": "#", "%:%:": "##"}.get(token, token) for token in tokens]
        if "defined" in tokens:
            _protect_defined(tokens, names)
        positions = {name: index for index, name in enumerate(names)}
        if len(positions) < len(names):
            raise MacroError(f"macro '{self.name}' names a parameter twice")
        parts = self._compile(tokens, positions, len(names) - 1 if is_variadic else -1, allow_optional=is_variadic)
        return Body(len(names), is_variadic, parts, "##" in tokens)

    def _compile(self, tokens: list[str], names: dict[str, int], rest: int, allow_optional: bool) -> tuple[Part, ...]:
        parts: list[Part] = []
        pending = tokens[::-1]
        while pending:
            token = pending.pop()
            after_paste = bool(parts) and parts[-1].step is Step.PASTE
            stringized = token == "#" and self.is_function
            if stringized:
                token = _next_token(pending)
            if token == "__VA_OPT__" and allow_optional:
                inner = self._compile(self._group(pending), names, rest, allow_optional=False)
                parts.append(Part(Step.STRINGIZED_OPTIONAL if stringized else Step.OPTIONAL, rest, parts=inner))
            elif stringized:
                if token not in names:
                    raise MacroError(f"'#' is not followed by a parameter in macro '{self.name}'")
                parts.append(Part(Step.STRINGIZED, names[token]))
            elif token == "##":
                if not parts:
                    raise MacroError(f"'##' starts macro '{self.name}'")
                if parts[-1].step is Step.EXPANDED:
                    parts[-1] = Part(Step.WRITTEN, parts[-1].argument)
                if not after_paste:
                    parts.append(Part(Step.PASTE))
            elif token == " " and (after_paste or pending[-1] == "##"):
                continue
            elif token not in names:
                if not parts or parts[-1].step is not Step.TOKENS:
                    parts.append(Part(Step.TOKENS, tokens=[]))
                parts[-1].tokens.append(token)
            elif after_paste and names[token] == rest and parts[-2].tokens[-1:] == [","]:
                parts[-1] = Part(Step.COMMA, rest)
            else:
                parts.append(Part(Step.WRITTEN if after_paste else Step.EXPANDED, names[token]))
        if parts and parts[-1].step is Step.PASTE:
            raise MacroError(f"'##' ends macro '{self.name}'")
        return tuple(parts)

    def _group(self, pending: list[str]) -> list[str]:
        group: list[str] = []
        depth = int(_next_token(pending) == "(")
        while depth and pending:
            token = pending.pop()
            depth += (token == "(") - (token == ")")
            if not depth:
                return trim(group)
            group.append(token)
        raise MacroError(f"'__VA_OPT__' needs parentheses in macro '{self.name}'")


def _next_token(pending: list[str]) -> str:
    if pending and pending[-1] == " ":
        pending.pop()
    return pending.pop() if pending else ""


def _protect_defined(tokens: list[str], parameters: list[str]) -> None:
    """Compilers accept `defined X` that comes out of a macro, so X must survive the expansion."""
    follows_defined = False
    for index, token in enumerate(tokens):
        if token not in (" ", "("):
            if follows_defined and token.isidentifier() and token not in parameters:
                tokens[index] = PAINT + token
            follows_defined = token == "defined" and (index == 0 or tokens[index - 1] not in (".", "->"))


class MacroTable:
    """Every change raises `version` by one, so text can be expanded long after it was passed."""

    def __init__(self) -> None:
        self.version = 0
        self.current: dict[str, Macro] = {}
        self.history: dict[str, list[tuple[int, Macro | None]]] = {}
        self._log: list[Macro | str] = []
        self._fingerprints = [""]

    def set(self, name: str, macro: Macro | None) -> None:
        """Define a name, or with None undefine it."""
        if macro is not None:
            self.current[name] = macro
        elif self.current.pop(name, None) is None:
            return
        self.version += 1
        self._log.append(macro or name)
        self.history.setdefault(name, []).append((self.version, macro))

    def lifetime(self, name: str, version: int) -> tuple[Macro | None, int, int]:
        """The definition at a version, and the first and last versions that share it."""
        changes = self.history.get(name, ())
        index = bisect_right(changes, version, key=lambda change: change[0])
        first, macro = changes[index - 1] if index else (0, None)
        return macro, first, changes[index][0] - 1 if index < len(changes) else self.version

    def at(self, name: str, version: int) -> Macro | None:
        return self.lifetime(name, version)[0]

    def fingerprint(self, version: int) -> str:
        """Equal for two tables that went through the same changes up to this version."""
        whole = version // _CHANGES_PER_DIGEST
        while (count := len(self._fingerprints)) <= whole:
            self._fingerprints.append(self._digest(count - 1, count * _CHANGES_PER_DIGEST))
        return self._digest(whole, version)

    def _digest(self, block: int, end: int) -> str:
        changes = self._log[block * _CHANGES_PER_DIGEST : end]
        lines = [f"#undef {item}" if isinstance(item, str) else item.name + item.text for item in changes]
        return digest_of("\n".join([self._fingerprints[block], *lines]).encode(errors="surrogatepass"))
