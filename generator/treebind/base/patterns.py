"""Regular expressions that are compiled when they are first used. A run needs few of those that it imports."""

import re
from typing import AnyStr, cast


class _Uncompiled:
    def __init__(self, source: str | bytes, flags: int) -> None:
        self._source, self._flags = source, flags

    def __getattr__(self, name: str) -> object:
        found = getattr(re.compile(self._source, self._flags), name)
        setattr(self, name, found)
        return found


def regex(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """`re.compile` for a module's constants. Use the result through its methods."""
    return cast(re.Pattern[AnyStr], _Uncompiled(source, flags))
