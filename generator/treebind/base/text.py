"""The one place where a file's bytes become text, and where text is made safe to print."""

from treebind.base.diagnostics import Location, TreebindError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_MISREAD_MARK = "\xef\xbb\xbf"
"""UTF-8's byte order mark, in a file that a stray byte keeps from being UTF-8."""


def decode(data: bytes, path: str) -> str:
    """The text of a file, with line feeds."""
    from charset_normalizer import from_bytes

    # With one character to judge by, nothing is guessed: the first encoding in which all is valid wins.
    found = from_bytes(data, steps=1, chunk_size=1, threshold=1e9, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
    text = str(found.best()).removeprefix(_MISREAD_MARK)
    if "\0" in text:
        message = "this is a binary file, or UTF-16 or UTF-32 that is cut short or has no byte order mark"
        raise TreebindError("binary-file", message, Location(path), "if it is text, save it as UTF-8")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_text(path: str) -> str:
    with open(path, "rb") as file:
        return decode(file.read(), path)


def inert(text: str) -> str:
    """A line of someone's text that drives neither a terminal nor a CI runner, which obeys `##[` anywhere."""
    return "".join(character if character.isprintable() else " " for character in text).replace("##[", "## [")
