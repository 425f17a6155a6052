from textwrap import dedent

import pytest

import treebind
from treebind.model.declarations import Enum, Record


class Reading:
    """The model of some headers, with its declarations by name at any depth."""

    def __init__(self, headers):
        self.headers = headers
        self.model = headers.model
        self.all = list(self._flatten(self.model.declarations))

    def _flatten(self, declarations):
        for declaration in declarations:
            yield declaration
            if isinstance(declaration, Record):
                yield from self._flatten((*declaration.members, *declaration.friends))
            elif isinstance(declaration, Enum):
                yield from declaration.enumerators

    def named(self, name):
        return [declaration for declaration in self.all if declaration.name == name]

    def __getitem__(self, name):
        return self.named(name)[-1]

    @property
    def names(self):
        return [declaration.name for declaration in self.all]

    @property
    def warnings(self):
        return [(item.code, item.location.line) for item in self.headers.diagnostics]


@pytest.fixture
def read(tmp_path):
    """`read(text, other=text)` models `api.h`, which may include `other.h`."""

    def read(text, **others):
        for name, content in {"api": text, **others}.items():
            (tmp_path / f"{name}.h").write_text(dedent(content).lstrip("\n"), encoding="utf-8")
        return Reading(treebind.read_headers(tmp_path / "api.h", std="c++20"))

    return read
