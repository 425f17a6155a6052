"""Preprocessing tokens, as plain strings. A run of operators is one token, since expansion never looks inside it."""

from treebind.base.patterns import regex
from treebind.front.preprocess.source import CHARACTER, RAW_STRING, STRING

PAINT = "\x01"
"""Prefixes a macro's name that must never be expanded. Decoding removes this character from every file."""

IDENTIFIER = r"(?!\d)[\w$]+"
NUMBER = r"\.?\d(?:[eEpP][+-]|[\w.]|'\w)*+"
_TOKEN = regex(
    rf"""([(),]|\s+|(?:u8|[uUL])?(?:R{RAW_STRING}|{STRING}|{CHARACTER})|{NUMBER}|[\w$]+|\#\#?|[^\w$\s(),#"'.]+|\.+|.)"""
)
_WORD_BYTES = bytes(code if code > 127 or chr(code).isalnum() or chr(code) in "_$" else 32 for code in range(256))
_SEPARATE = frozenset(" (),;")
"""Tokens that cannot merge with a neighbour."""
_OPERATORS = frozenset("+-*/%<>=!&|^:.#")


def tokenize(text: str) -> list[str]:
    """Each run of white space becomes one `" "`."""
    return [" " if token.isspace() else token for token, _ in _TOKEN.findall(text)]


def is_word_character(character: str) -> bool:
    return character.isalnum() or character == "_" or character == "$"


def would_merge(left: str, right: str) -> bool:
    """Whether two characters, the end of one token and the start of the next, need a space between them."""
    if left in _OPERATORS:
        return right in _OPERATORS or (left == "." and right.isdigit())
    return is_word_character(left) and (is_word_character(right) or right in "\"'")


def spell(tokens: list[str]) -> str:
    parts = []
    previous = " "
    for token in tokens:
        if token in _SEPARATE:
            if token == " " == previous:
                continue
        elif previous not in _SEPARATE and _must_part(previous, token.lstrip(PAINT)):
            parts.append(" ")
        parts.append(token)
        previous = token
    return "".join(parts).replace(PAINT, "").rstrip()


def _must_part(left: str, right: str) -> bool:
    if left[0].isdigit() and (right[0] == "." or (right[0] in "+-" and left[-1] in "eEpP")):
        return True
    return would_merge(left[-1], right[0]) and not (left[-1] == "." and right[0] == "*")


def stringize(tokens: list[str]) -> str:
    parts: list[str] = []
    for token in tokens:
        if token[-1] in "\"'":
            parts.append(token.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n"))
        elif token != " " or (parts and parts[-1] != " "):
            parts.append(token.lstrip(PAINT))
    return f'"{"".join(parts).rstrip()}"'


def trim(tokens: list[str]) -> list[str]:
    """Remove the spaces at both ends, in place."""
    while tokens and tokens[-1] == " ":
        tokens.pop()
    while tokens and tokens[0] == " ":
        del tokens[0]
    return tokens


def words_of(text: str) -> frozenset[str]:
    return frozenset(text.encode().translate(_WORD_BYTES).decode().split())


def name_set(names: str) -> frozenset[str]:
    return frozenset(names.split())
