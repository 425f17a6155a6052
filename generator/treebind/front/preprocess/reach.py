"""Which inputs a source must include for some declarations, so that it is not rebuilt when the others change.

An input is a *part* if a source may include it by itself: it has a guard, and was first included outside all braces.
Any other file's text counts as that of the part that included it. A part needs each part that offers a name which it
mentions: a macro, a declaration, an overload, a definition, or an operator or specialisation for a type. A source
includes its parts in the order in which the whole unit entered them, so it sees that unit's text with gaps.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec import Struct

from treebind.base.diagnostics import Diagnostics, Location
from treebind.base.once import cached_property
from treebind.front.preprocess import platform
from treebind.front.preprocess.directives import DirectiveReader
from treebind.front.preprocess.offers import Offers, offers_of, without_forward_declarations, without_literals
from treebind.front.preprocess.order import closure
from treebind.front.preprocess.outline import OPENING, Outline
from treebind.front.preprocess.text import TextExpander
from treebind.front.preprocess.tokens import words_of
from treebind.model.includes import Includes

_HARMLESS_PRAGMAS = ("once", "warning", "GCC diagnostic", "clang diagnostic", "GCC system_header", "mark", "region")
_TEMPLATES_THAT_TAKE_SECONDS = 500


class _Part(Struct):
    words: frozenset[str]
    offers: Offers


class Reach:
    def __init__(self, roots: tuple[str, ...], inputs: Iterable[Outline], reader: DirectiveReader) -> None:
        self._roots, self._reader = roots, reader
        self._inputs = {outline.source.path: outline for outline in inputs}

    def includes_for(self, files: Iterable[str], names: Iterable[str] = ()) -> Includes:
        """For code that uses what these files declare, and mentions these names."""
        return self._graph.includes_for(set(files), frozenset(names))

    @cached_property
    def _graph(self) -> "_Graph":
        return _Graph(self._roots, self._inputs, self._reader)


class _Graph:
    def __init__(self, roots: tuple[str, ...], inputs: dict[str, Outline], reader: DirectiveReader) -> None:
        self._roots, self._inputs, self._reader = roots, inputs, reader
        self._host: dict[str, str] = {}
        """For each file, the part that its first inclusion belongs to."""
        self._parts = self._read_parts()
        self._standard = {path: name for path in self._host if (name := platform.standard_header(path))}
        self._offering: defaultdict[str, set[str]] = defaultdict(set)
        """For a name, files that are all needed."""
        self._hinting: defaultdict[str, dict[str, None]] = defaultdict(dict)
        """For a name, files of which one is enough, the first to be entered first."""
        self._ambient: set[str] = set()
        self._index_parts()
        self._index_other_files()
        self._needs: dict[str, set[str]] = {}

    def includes_for(self, files: set[str], names: frozenset[str]) -> Includes:
        # A file that was not found may offer anything.
        if self._reader.missing or not files <= self._host.keys():
            return self._includes(self._roots, set(), self._parts, self._reached(self._roots))
        wanted = {path for path in files if path in self._parts} | self._ambient
        reached = self._reached(wanted)
        wanted |= {self._host[path] for path in files - reached} | self._needed_for(names, reached)
        pending = list(wanted)
        while pending:
            fresh = self._needs_of(pending.pop()) - wanted
            wanted |= fresh
            pending += fresh
        headers: list[str] = []
        reached = set()
        skipped: set[str] = set()
        standard: set[str] = set()
        for path in self._parts:
            if path not in wanted:
                skipped |= self._reader.includes.get(path, set()) & self._standard.keys()
            elif closure(path, self._reader.includes, reached):
                headers.append(path)
                standard |= skipped
        return self._includes(headers, standard, wanted, reached)

    def _includes(self, headers: Iterable[str], standard: set[str], parts: Iterable[str], files: set[str]) -> Includes:
        return Includes(
            headers=tuple(headers),
            standard=tuple(sorted({self._standard[path] for path in standard})),
            exclusive=any(self._parts[path].offers.exclusive for path in parts),
            heavy=sum(self._templates[path] for path in files) > _TEMPLATES_THAT_TAKE_SECONDS,
        )

    @cached_property
    def _templates(self) -> Counter[str]:
        return Counter({source.path: source.code.count("template") for source in self._reader.visited})

    def _reached(self, starts: Iterable[str]) -> set[str]:
        reached: set[str] = set()
        for start in starts:
            closure(start, self._reader.includes, reached)
        return reached

    def _needs_of(self, part: str) -> set[str]:
        if part not in self._needs:
            reached = self._reached([part])
            words = self._parts[part].words.union(*(self._settings_of.get(path, ()) for path in reached))
            self._needs[part] = (reached & self._parts.keys()) | self._needed_for(words, reached)
        return self._needs[part]

    def _needed_for(self, words: frozenset[str], reached: set[str]) -> set[str]:
        files = {path for word in words & self._offering.keys() for path in self._offering[word]}
        hinted = (self._hinting[word] for word in words & self._hinting.keys())
        files |= {next(iter(choices)) for choices in hinted if reached.isdisjoint(choices)}
        return {self._host[path] for path in files - reached}

    def _read_parts(self) -> dict[str, _Part]:
        reader = self._reader
        expander = TextExpander(reader.macros, Diagnostics(), sum(len(source.code) for source in reader.visited))
        texts, depths = [], [0]
        for chunk in reader.chunks:
            text = chunk.text
            if chunk.is_input:
                start = Location(chunk.file, chunk.line)
                text = (chunk.expansion or expander.expand(text, chunk.words, start, chunk.versions)).text
            texts.append(without_literals(text) if chunk.is_input or "{" in text or "}" in text else text)
            depths.append(depths[-1] + texts[-1].count("{") - texts[-1].count("}"))
        hosts: list[str] = []
        own: dict[str, list[str]] = {}
        words: defaultdict[str, set[str]] = defaultdict(set)
        for source, parent, chunks_before in reader.inclusions:
            path, outline = source.path, self._inputs.get(source.path)
            is_part = outline and path not in self._host and reader.is_guarded(source) and not depths[chunks_before]
            hosts.append(path if is_part or parent < 0 else hosts[parent])
            if hosts[-1] in self._inputs:
                self._host.setdefault(path, hosts[-1])
                own.setdefault(hosts[-1], [])
                words[hosts[-1]] |= _directive_words(outline) if outline else set()
        for chunk, text in zip(reader.chunks, texts, strict=True):
            if chunk.is_input and hosts[chunk.visit] in own:
                own[hosts[chunk.visit]].append(text)
                words[hosts[chunk.visit]] |= words_of(without_forward_declarations(text))
                words[hosts[chunk.visit]] |= chunk.words & reader.macros.history.keys()
        return {
            path: _Part(frozenset(words[path] - _reset_macros(self._inputs[path])), offers_of("\n".join(own[path])))
            for path in own
        }

    def _index_parts(self) -> None:
        types = set().union(*(part.offers.types for part in self._parts.values()))
        for path, part in self._parts.items():
            offers = part.offers
            # An operator for a type of the same header comes with that type.
            attached = [words & types for words in offers.attachments if words.isdisjoint(offers.types)]
            for name in offers.names.union(*attached):
                self._offering[name].add(path)
            for name in offers.hints | offers.types:
                self._hinting[name][path] = None
            if offers.ambient or not all(attached):
                self._ambient.add(path)
        for path in self._inputs.keys() & self._host.keys():
            for name, operand, _, _ in self._inputs[path].directives:
                if name == "undef":
                    self._offering[operand.strip()].add(path)
                elif name == "pragma" and not operand.startswith(_HARMLESS_PRAGMAS):
                    self._ambient.add(self._host[path])

    def _index_other_files(self) -> None:
        """Files that are no inputs can be huge, so they are not cut into statements: any word may be declared there."""
        standard = self._reached(self._standard)
        known = self._host.keys() - standard
        for name, changes in self._reader.macros.history.items():
            for path in {macro.source.path for _, macro in changes if macro and macro.source} & known:
                self._offering[name].add(path)
        unexplained = set().union(*(part.words for part in self._parts.values())) - self._offering.keys()
        others = [chunk for chunk in self._reader.chunks if not chunk.is_input]
        unexplained.difference_update(*(chunk.words for chunk in others if chunk.file not in known))
        for chunk in others:
            for word in chunk.words & unexplained if chunk.file in known else ():
                self._hinting[word][chunk.file] = None

    @cached_property
    def _settings_of(self) -> dict[str, frozenset[str]]:
        """For each file that is neither an input nor the standard library's, the inputs' macros that it mentions."""
        macros = {
            name
            for name, changes in self._reader.macros.history.items()
            if any(macro and macro.source and macro.source.path in self._inputs for _, macro in changes)
        }
        excepted = self._inputs.keys() | self._reached(self._standard)
        others = (source for source in self._reader.visited if source.path not in excepted)
        return {source.path: found for source in others if (found := words_of(source.code) & macros)}


def _directive_words(outline: Outline) -> frozenset[str]:
    operands = (operand for name, operand, _, _ in outline.directives if name not in ("error", "warning"))
    return words_of(" ".join(operand for operand in operands if not operand.startswith(("<", '"'))))


def _reset_macros(outline: Outline) -> set[str]:
    """The macros that a file undefines before any use, so that what others made of them does not matter to it."""
    code, found, depth = outline.source.code, set(), -bool(outline.guard)
    for name, operand, start, _ in outline.directives:
        depth += (name in OPENING) - (name == "endif")
        if name == "undef" and not depth and code.find(operand.strip()) > start:
            found.add(operand.strip())
    return found
