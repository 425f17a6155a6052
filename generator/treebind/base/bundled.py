"""The data files that come with treebind. `importlib.resources` takes longer to import than they take to read."""

import os
import tomllib
from functools import cache
from typing import Any

PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__))


def bundled_text(path: str) -> str:
    """`path` starts at the package's folder."""
    with open(os.path.join(PACKAGE_FOLDER, path), encoding="utf-8") as file:
        return file.read()


@cache
def bundled_table(path: str) -> dict[str, Any]:
    return tomllib.loads(bundled_text(path))
