"""An umbrella header stands for the library's own headers that it includes.

Only places and names can say which headers are a library's own. docs/preprocessor.md lists the rules.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from treebind.base.diagnostics import Diagnostics, Location
from treebind.base.paths import is_below
from treebind.base.patterns import regex
from treebind.front.preprocess import platform
from treebind.front.preprocess.directives import DirectiveReader
from treebind.front.preprocess.offers import without_forward_declarations, without_literals
from treebind.front.preprocess.order import defined_names, is_fragment
from treebind.front.preprocess.source import SourceFile
from treebind.front.preprocess.tokens import words_of

_STATEMENTS_PER_INCLUDE = 4
"""A header with more of its own is a part of a library, which includes others because it needs them."""
_MOST_STATEMENTS = 200
_NO_DECLARATION = regex(r"\b(using\s+namespace|namespace\s+\w+\s*=|static_assert\b)[^;]*;")
_STATEMENT = regex(r"[^\s;{]\s*;|\)\s*\{\s*\}")
_FUNCTION = regex(r"\w[\s*&]+(?!__)\w+\s*\((?!\s*\*)[^;{}]*\)[\w\s]*[;{]")
_DIRECTIVE = regex(r"\n[ \t]*#[^\n]*")
_CONSTANT = regex(r"#[ \t]*define[ \t]+\w+[ \t]+\S")
_VENDORED = regex(r"_?(third.?party|3rd.?party|vendor(ed)?|extern(als?)?|deps|bundled|subprojects)", re.IGNORECASE)
_LEAST_SHARED_LETTERS = 3


def headers_under_umbrellas(inputs: Sequence[SourceFile], reader: DirectiveReader) -> list[SourceFile]:
    """The headers to bind as well. An umbrella is left alone if some of its headers were chosen by hand."""
    sources = {source.path: source for source in reader.visited}
    given = {source.path for source in inputs}
    texts: dict[str, list[str]] = {path: [] for path in given}
    for chunk in reader.chunks:
        if chunk.is_input:
            texts[chunk.file].append(chunk.text)
    found: dict[str, None] = {}
    for path, pieces in texts.items():
        included = {each for each in reader.includes.get(path, ()) if not each.startswith(platform.BUILT_IN)}
        text = "\n".join(pieces)
        if not included or not given.isdisjoint(included):
            continue
        own = _under_umbrella(path, text, included, reader, sources) or _under_main_header(path, reader, sources)
        if given.isdisjoint(own):
            found |= dict.fromkeys(own)
    return [sources[path] for path in sorted(found)]


def note_neighbours(inputs: Sequence[SourceFile], reader: DirectiveReader, diagnostics: Diagnostics) -> None:
    """Says what a lone header includes from its own folder, since nothing else would show that it is left out."""
    path, *others = (source.path for source in inputs)
    folder, included = os.path.dirname(path), reader.includes.get(path, set())
    if others or folder in platform.system_include_dirs():
        return
    beside = (each for each in reader.visited if each.path in included and os.path.dirname(each.path) == folder)
    if names := sorted(os.path.basename(each.path) for each in beside if each.path != path and _has_functions(each)):
        message = f"{os.path.basename(path)} includes {', '.join(names)}, whose functions are not bound"
        diagnostics.note("unbound-include", message, Location(path), "to bind a header, name it as an input too")


def _under_umbrella(
    path: str, text: str, included: set[str], reader: DirectiveReader, sources: Mapping[str, SourceFile]
) -> list[str]:
    if text.count(";") > _MOST_STATEMENTS:
        return []
    text = _NO_DECLARATION.sub("", without_forward_declarations(without_literals(text)))
    count = len(_STATEMENT.findall(text))
    is_pure = not count and not _CONSTANT.search(sources[path].code)
    own = next(filter(None, (_reached(path, test, reader) for test in _tests(path, included, is_pure=is_pure))), [])
    direct = [sources[each] for each in own if each in included]
    is_small = count <= _STATEMENTS_PER_INCLUDE * len(direct)
    return own if not count or (is_small and _includes_for_users(path, text, direct)) else []


def _under_main_header(path: str, reader: DirectiveReader, sources: Mapping[str, SourceFile]) -> list[str]:
    """A header of any size stands for those that bear its name, unless they only configure it."""
    folder, stem = os.path.dirname(path), _stem(path)
    is_home = folder not in platform.system_include_dirs() and _extends(os.path.basename(folder), stem)

    def belongs(other: str) -> bool:
        is_named = _is_inside(other, folder) and (is_home or _extends(_stem(_steps(other, folder)[0]), stem))
        return is_named and not is_fragment(other)

    own = _reached(path, belongs, reader)
    return own if any(_has_functions(sources[each]) for each in own) else []


def _has_functions(source: SourceFile) -> bool:
    return bool(_FUNCTION.search(_DIRECTIVE.sub("", source.code)))


def _includes_for_users(path: str, text: str, direct: list[SourceFile]) -> bool:
    """Whether a header with declarations of its own includes the others for the sake of its users."""
    if any(_is_in_named_folder(source.path, path) for source in direct):
        return True
    words = words_of(text)
    return sum(";" in source.code and words.isdisjoint(defined_names(source)) for source in direct) >= 2


def _reached(umbrella: str, belongs: Callable[[str], bool], reader: DirectiveReader) -> list[str]:
    found, seen = [umbrella], {umbrella}
    for path in found:
        fresh = sorted(filter(belongs, reader.includes.get(path, set()) - seen))
        seen.update(fresh)
        found += fresh
    return found[1:]


def _tests(umbrella: str, included: set[str], *, is_pure: bool) -> Iterator[Callable[[str], bool]]:
    """Ways to tell that a header is the library's own, the surest first. The first that finds any is used."""
    folder, stem = os.path.dirname(umbrella), _stem(umbrella)
    system = platform.system_include_dirs()
    is_inside = partial(_is_inside, folder=folder)
    if folder not in system and _are_akin(os.path.basename(folder), stem):
        yield is_inside
    is_named = folder in system or any(_is_in_named_folder(path, umbrella) for path in included)
    if is_named:
        yield lambda path: is_inside(path) and _are_akin(_stem(_steps(path, folder)[0]), stem)
    if folder in system:
        return
    subfolders = {_steps(path, folder)[0] for path in included if is_inside(path)}
    yield lambda path: is_inside(path) and (os.path.dirname(path) == folder or _steps(path, folder)[0] in subfolders)
    if is_pure:
        # It was written to gather a library that is elsewhere.
        homes = {os.path.dirname(path) for path in included if not any(is_below(path, each) for each in system)}
        yield lambda path: any(is_below(path, home) for home in homes)


def _is_inside(path: str, folder: str) -> bool:
    return is_below(path, folder) and not any(map(_VENDORED.fullmatch, _steps(path, folder)[:-1]))


def _is_in_named_folder(path: str, umbrella: str) -> bool:
    """As `kit/saw.h` is for `kit.h`."""
    folder = os.path.dirname(umbrella)
    steps = _steps(path, folder) if is_below(path, folder) else []
    return len(steps) > 1 and _are_akin(steps[0], _stem(umbrella))


def _steps(path: str, folder: str) -> list[str]:
    return os.path.relpath(path, folder).split(os.sep)


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".")[0]


def _are_akin(first: str, second: str) -> bool:
    """As `kit` is to `libkit`, `kit2`, `kit-cpp` and `kit_config`, and not to `kitchen`."""
    short, long = sorted((name.lower().removeprefix("lib") for name in (first, second)), key=len)
    return short == long or (
        len(short) >= _LEAST_SHARED_LETTERS and long.startswith(short) and not long[len(short)].isalpha()
    )


def _extends(name: str, stem: str) -> bool:
    """As `libkit`, `kit_config` and `kitBase` do `kit`."""
    is_camel = len(stem) >= _LEAST_SHARED_LETTERS and name.startswith(stem) and name[len(stem) :][:1].isupper()
    return (is_camel and not stem.isupper()) or (len(name) >= len(stem.removeprefix("lib")) and _are_akin(name, stem))
