"""The names that a header's text offers to other headers.

This only decides which headers a source may leave out, so it needs no grammar: it cuts the text into statements at
namespace scope, and in doubt takes a word as declared. A name too many costs a recompilation.
"""

import re
from collections.abc import Iterator

from msgspec import Struct, field

from treebind.base.patterns import regex
from treebind.front.preprocess.source import LITERAL
from treebind.front.preprocess.tokens import name_set, words_of

_LITERAL = regex(LITERAL)
_BOUNDARY = regex(r"[{};]")
_OPENS_SCOPE = regex(r'\s*(?:inline\s+)?(?:namespace\b([^=]*)|extern\s*""\s*)')
_DECORATION = regex(r"\[\[|\b(?:__attribute__|__declspec|alignas|decltype|__launch_bounds__)\s*\(")
_TEMPLATE = regex(r"\btemplate\s*<")
_ARGUMENTS = regex(r"(?<=\w)\s*<")
_INITIALISER = regex(r"=[^,]*")
_CLASS_HEAD = regex(r"\b(?:class|struct|union|enum)\b([^(={]*?)(?:(?<!:):(?!:)[^{]*)?\{")
_FORWARD = regex(r"\b(?:class|struct|union|enum)\s+(\w+)\s*(?::[^;:]*)?;")
_FUNCTION = regex(r"(?:(\w+)\s*::\s*~?)?(\w+)\s*\((?!\s*[*&])")
_POINTER = r"\s*(?:[\w:]+::)?[*&][\w\s*&]*?"
_IN_PARENTHESES = regex(rf"[^(]*\((?:{_POINTER})?\s*\b(\w+)\s*(?:\[[^\]]*\]\s*)*(?:\)\s*[(\[]|\()")
_DECLARATOR = regex(r"(?:(\w+)\s*::\s*)?(\w+)\s*(?=[\[,;{])")
_INLINE_MEMBER = regex(r"\b(?:inline|constexpr)\b(?:\s*__attribute__\s*\(\(\w+\)\))?[^;{}()]*?(\w+)\s*\(")
_QUALIFIER = regex(r"(\w+)\s*::\s*$")
_BRACKETS = {"<": regex(r"\([^()]*\)|[<>]"), "(": regex("[()]"), "[": regex(r"[\[\]]")}
_KEYWORDS = name_set(
    "auto bool char class const constexpr default delete double enum extern final float inline int long noexcept "
    "operator override requires short signed sizeof static static_assert struct template throw try typedef union "
    "unsigned void volatile"
)
_DEFINES_NOTHING_OF_ITS_OWN = name_set("typedef using namespace template static_assert")


class Offers(Struct):
    names: set[str] = field(default_factory=set)
    """Whoever mentions one needs this header: it declares, overloads or defines it, or a member of it."""
    types: set[str] = field(default_factory=set)
    hints: set[str] = field(default_factory=set)
    """Namespaces and classes that it only declares, which any header that does so can supply."""
    attachments: list[frozenset[str]] = field(default_factory=list)
    """The words in the head of each operator and specialisation. Those are used without being named."""
    inline_members: set[str] = field(default_factory=set)
    """Their definitions need not say `inline` again."""
    ambient: bool = False
    """Whether it may change the meaning of any text after it."""
    exclusive: bool = False
    """See `Includes.exclusive`."""


def without_literals(text: str) -> str:
    return _LITERAL.sub('""', text)


def without_forward_declarations(text: str) -> str:
    return _FORWARD.sub(";", text)


def offers_of(text: str) -> Offers:
    """`text` is expanded, and without literals."""
    offers = Offers(ambient=text.count("{") != text.count("}"))
    for statement, body in _statements(text, offers):
        _note(statement, body, offers)
    offers.names -= _KEYWORDS
    return offers


def _statements(text: str, offers: Offers) -> Iterator[tuple[str, str]]:
    """Each statement at namespace scope with its braces emptied, and what they held."""
    statement = body = ""
    start = depth = 0
    for match in _BOUNDARY.finditer(text):
        if depth:
            depth += (match[0] == "{") - (match[0] == "}")
            if depth:
                continue
            body += text[start : match.end()]
            statement += "}"
            if _is_function_definition(statement):
                yield _without(_DECORATION, statement), body
                statement = body = ""
        else:
            statement += text[start : match.start()]
            if match[0] == "{" and (scope := _OPENS_SCOPE.fullmatch(statement)):
                offers.hints |= words_of(scope[1] or "")
                statement = ""
            elif match[0] == "{":
                statement, depth = statement + "{", 1
            else:
                yield _without(_DECORATION, statement + ";"), body
                statement = body = ""
        start = match.end()


def _is_function_definition(statement: str) -> bool:
    if "(" not in statement or statement.count("(") != statement.count(")"):
        return False
    head = _without(_TEMPLATE, _without(_DECORATION, statement))
    return "(" in head and ("operator" in head or not ("=" in head.partition("(")[0] or _CLASS_HEAD.search(head)))


def _note(statement: str, body: str, offers: Offers) -> None:
    words = words_of(statement)
    if "using" in words and not words.isdisjoint(("namespace", "enum", "operator")):
        offers.ambient = True
        return
    head = _without(_TEMPLATE, statement)
    class_head = _CLASS_HEAD.search(head)
    if "operator" in words:
        offers.attachments.append(words)
        qualifier = _QUALIFIER.search(_without(_ARGUMENTS, head.partition("operator")[0]))
        offers.names.update(qualifier.groups() if qualifier else ())
    else:
        # Either a specialisation, or an explicit instantiation.
        if "template" in words and "<" in (class_head[1] if class_head else head.partition("(")[0]):
            offers.attachments += [words] * (bool(class_head) or "(" not in head)
        head = _without(_ARGUMENTS, head)
        if class_head := _CLASS_HEAD.search(head):
            offers.types |= words_of(class_head[1].rpartition("::")[2]) - _KEYWORDS
            offers.names |= (words_of(class_head[1]) - offers.hints - {"std"}) | offers.types
            offers.names |= set(re.findall(r"(?:^|,)\s*(\w+)", body)) if "enum" in words else set()
            offers.inline_members.update(_INLINE_MEMBER.findall(body))
            head = head[class_head.end() + 1 :]
        elif (forward := _FORWARD.search(head)) and "typedef" not in words and "using" not in words:
            offers.hints.add(forward[1])
            return
        elif "typedef" in words:
            offers.hints.update(re.findall(r"\b(?:struct|union|class)\s+(\w+)", head))
        offers.names.update(_declared_names(head, offers))
    offers.exclusive |= _is_exclusive(head, words, body, offers.inline_members)


def _declared_names(head: str, offers: Offers) -> Iterator[str]:
    if nested := _IN_PARENTHESES.match(head.partition("=")[0]):
        yield nested[1]
    flat = _INITIALISER.sub(";", _emptied(head))
    function = _FUNCTION.search(flat)
    for qualifier, name in [function.groups("")] if function else _DECLARATOR.findall(flat):
        if qualifier not in offers.types:
            # A qualifier from another header may be a class, whose users need this, or only a namespace.
            may_be_class = qualifier and qualifier not in offers.hints and not head.lstrip().startswith("using")
            yield from (qualifier, name) if may_be_class else (name,)


def _is_exclusive(head: str, words: frozenset[str], body: str, inline_members: set[str]) -> bool:
    if not words.isdisjoint(_DEFINES_NOTHING_OF_ITS_OWN) or not words_of(head):
        return False
    is_shared = not words.isdisjoint(("inline", "__inline", "__inline__", "__forceinline__", "constexpr", "consteval"))
    if head.rstrip().endswith("}"):
        if "static" in words:
            gives_a_constant = "const" in words_of(head.partition("(")[0])
            return bool(re.search(r"\bstatic\s+(?!const)", body)) and not gives_a_constant
        function = _FUNCTION.search(head)
        return not (is_shared or (function and function[1] and function[2] in inline_members))
    declarator = head.partition("=")[0]
    is_function = "operator" in words or ("(" in declarator and not re.match(r"[^(]*\(\s*\*[^()]*\)", declarator))
    if is_function or ("extern" in words and "=" not in head):
        return False
    return ("const" not in words or "::" in declarator.split()[-1]) and not (
        is_shared and ("static" not in words or "constexpr" in words)
    )


def _without(opening: re.Pattern[str], text: str) -> str:
    """Take out each bracketed group that starts with a match, whose last character is the bracket."""
    while match := opening.search(text):
        bracket = match[0][-1]
        depth, end = match[0].count(bracket), match.end()
        for found in _BRACKETS[bracket].finditer(text, match.end()):
            depth += 1 if found[0] == bracket else -(len(found[0]) == 1)
            if not depth:
                end = found.end()
                break
        text = f"{text[: match.start()]} {text[end:]}"
    return text


def _emptied(text: str) -> str:
    """With nothing inside parentheses but a leading `*` or `&`."""
    parts, depth = [], 0
    for part in re.split(r"(\(\s*[*&]?|\))", text):
        depth -= part == ")"
        parts += [part] * (depth <= 0)
        depth += part[:1] == "("
    return "".join(parts)
