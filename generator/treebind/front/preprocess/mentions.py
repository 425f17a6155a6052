"""Finds the chunks in which an identifier may stand after expansion, without expanding any."""

from collections.abc import Iterator

from treebind.base.once import cached_property
from treebind.base.patterns import regex
from treebind.front.preprocess.macros import MacroTable
from treebind.front.preprocess.tokens import words_of

_PASTE = regex(r"(?<![\w$])[\w$]++(?:\s*+##\s*+[\w$]++)+")
_SCANS_BEFORE_INDEXING = 200
"""Asking every chunk for one name costs about this many times less than indexing all names."""


class MentionIndex:
    def __init__(self, chunk_words: list[frozenset[str]], macros: MacroTable) -> None:
        self._chunk_words = chunk_words
        self._macros = macros
        self._scans = 0
        self._found: dict[tuple[str, int], list[int]] = {}
        self._vocabularies: dict[int, set[str]] = {}

    def find(self, name: str) -> Iterator[int]:
        seen: set[int] = set()
        for tier, search in enumerate((self._spelling, self._through_macros, self._through_pasting)):
            if (name, tier) not in self._found:
                self._found[name, tier] = [index for index in search(name) if index not in seen]
            seen.update(self._found[name, tier])
            yield from self._found[name, tier]

    def _spelling(self, name: str) -> list[int]:
        self._scans += 1
        if self._scans > _SCANS_BEFORE_INDEXING:
            return self._chunks_by_word.get(name, [])
        return [index for index, words in enumerate(self._chunk_words) if name in words]

    def _through_macros(self, name: str) -> list[int]:
        return self._using(self._sources({name}))

    def _through_pasting(self, name: str) -> list[int]:
        """A pasted name is made of words that the chunk can reach."""
        pasters = {paster for pattern, names in self._pasters.items() if pattern.fullmatch(name) for paster in names}
        chunks = self._using(self._sources(pasters))
        return [index for index in chunks if _is_made_of(name, self._vocabulary(index))]

    def _vocabulary(self, index: int) -> set[str]:
        if index not in self._vocabularies:
            words = self._vocabularies[index] = set(self._chunk_words[index])
            fresh = words
            while macros := fresh & self._definitions.keys():
                fresh = {word for macro in macros for word in self._words_by_macro[macro]} - words
                words |= fresh
        return self._vocabularies[index]

    def _using(self, macros: set[str]) -> list[int]:
        return sorted({index for macro in macros for index in self._chunks_by_macro.get(macro, ())})

    def _sources(self, words: set[str]) -> set[str]:
        """The words, and the macros whose expansion may hold one."""
        reached, pending = set(words), list(words)
        while pending:
            fresh = [name for name in self._macros_by_word.get(pending.pop(), ()) if name not in reached]
            reached.update(fresh)
            pending += fresh
        return reached

    @cached_property
    def _chunks_by_word(self) -> dict[str, list[int]]:
        return _invert(self._chunk_words)

    @cached_property
    def _chunks_by_macro(self) -> dict[str, list[int]]:
        names = frozenset(self._macros.history)
        return _invert([words & names for words in self._chunk_words])

    @cached_property
    def _definitions(self) -> dict[str, str]:
        """The text of all definitions of each macro."""
        return {
            name: "\n".join(macro.text for _, macro in changes if macro)
            for name, changes in self._macros.history.items()
        }

    @cached_property
    def _words_by_macro(self) -> dict[str, frozenset[str]]:
        return {name: words_of(text) - _parameters(text) for name, text in self._definitions.items()}

    @cached_property
    def _macros_by_word(self) -> dict[str, list[str]]:
        users: dict[str, list[str]] = {}
        for name, words in self._words_by_macro.items():
            for word in words:
                users.setdefault(word, []).append(name)
        return users

    @cached_property
    def _pasters(self) -> dict["_Shape", list[str]]:
        shapes: dict[_Shape, list[str]] = {}
        for name, text in self._definitions.items():
            if "##" in text:
                parameters = _parameters(text)
                for chain in _PASTE.findall(text):
                    pieces = ["" if (word := piece.strip()) in parameters else word for piece in chain.split("##")]
                    shapes.setdefault(_Shape(pieces), []).append(name)
        return shapes


class _Shape(tuple[str, ...]):
    """The pieces of a chain of `##`; an empty one stands for a parameter."""

    def fullmatch(self, name: str) -> bool:
        return name.startswith(self[0]) and name.endswith(self[-1]) and all(piece in name for piece in self)


def _parameters(definitions: str) -> frozenset[str]:
    if not definitions.startswith("("):
        return frozenset()
    lists = (line.partition(")")[0] for line in definitions.split("\n") if line.startswith("("))
    return words_of(" ".join([*lists, "__VA_ARGS__"]))


def _invert(word_sets: list[frozenset[str]]) -> dict[str, list[int]]:
    index: dict[str, list[int]] = {}
    for position, words in enumerate(word_sets):
        for word in words:
            index.setdefault(word, []).append(position)
    return index


def _is_made_of(name: str, words: set[str]) -> bool:
    ends = {0}
    for start in range(len(name)):
        if start in ends:
            ends.update(end for end in range(start + 1, len(name) + 1) if name[start:end] in words)
    return len(name) in ends - {0}
