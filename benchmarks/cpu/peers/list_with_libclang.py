"""Prints the public functions and methods of headers.

list_with_libclang.py [--parse-only] [--first-only] FLAG... HEADER...
"""

import os
import sys
from collections.abc import Iterator

from clang.cindex import AccessSpecifier, AvailabilityKind, Cursor, CursorKind, Diagnostic, Index, TranslationUnit, conf

_CLASSES = {CursorKind.CLASS_DECL, CursorKind.STRUCT_DECL, CursorKind.UNION_DECL}
_TRANSPARENT = {CursorKind.LINKAGE_SPEC, CursorKind.UNEXPOSED_DECL}


def callables(parent: Cursor, headers: set[str], scope: str = "") -> Iterator[str]:
    wanted = CursorKind.CXX_METHOD if parent.kind in _CLASSES else CursorKind.FUNCTION_DECL
    for cursor in parent.get_children():
        try:
            kind = cursor.kind
        except ValueError:  # Newer than the bindings, and no function.
            continue
        if kind in _TRANSPARENT:
            yield from callables(cursor, headers, scope)
        elif kind == CursorKind.NAMESPACE:
            if cursor.spelling:
                yield from callables(cursor, headers, f"{scope}{cursor.spelling}::")
        elif kind in _CLASSES:
            if _is_listed(cursor, headers) and not cursor.is_anonymous():
                yield from callables(cursor, headers, f"{cursor.type.spelling}::")
        elif kind == wanted and _is_listed(cursor, headers) and cursor.availability != AvailabilityKind.NOT_AVAILABLE:
            yield scope + cursor.spelling


def _is_listed(cursor: Cursor, headers: set[str]) -> bool:
    return (
        str(cursor.location.file) in headers
        and cursor.access_specifier not in (AccessSpecifier.PRIVATE, AccessSpecifier.PROTECTED)
        and conf.lib.clang_getSpecializedCursorTemplate(cursor) is None
    )


def main() -> None:
    headers = [os.path.abspath(word) for word in sys.argv[1:] if not word.startswith("-")]
    flags = [word for word in sys.argv[1:] if word.startswith("-") and not word.startswith("--")]
    included = headers[:1] if "--first-only" in sys.argv else headers
    source = "".join(f'#include "{header}"\n' for header in included)
    options = TranslationUnit.PARSE_SKIP_FUNCTION_BODIES
    unit = Index.create().parse("all.cpp", ["-w", *flags], [("all.cpp", source)], options)
    if errors := [item.format() for item in unit.diagnostics if item.severity >= Diagnostic.Error]:
        sys.exit("\n".join(errors))
    if "--parse-only" not in sys.argv:
        print("\n".join(callables(unit.cursor, set(headers))))


if __name__ == "__main__":
    main()
