"""The body of a function of the model, for analyses that read it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from treebind.base.once import cached_property
from treebind.front.parse.body_tree import BodyTree, body_text, body_tree
from treebind.front.parse.syntax import FunctionSyntax

if TYPE_CHECKING:
    from tree_sitter import Node

    from treebind.base.diagnostics import Location
    from treebind.front.resolve.scopes import Entity


class FunctionBody:
    def __init__(self, definition: Entity) -> None:
        syntax = definition.syntax
        assert isinstance(syntax, FunctionSyntax)
        assert syntax.body is not None
        self.words = syntax.body.words
        self.parameters = tuple(parameter.name for parameter in syntax.signature.parameters)
        """As the definition names them, which may differ from the model's first declaration."""
        self._fragment, self._body = definition.fragment, syntax.body

    @cached_property
    def tree(self) -> BodyTree:
        return body_tree(self._body)

    @cached_property
    def text(self) -> str:
        return body_text(self._body)

    def locate(self, node: Node) -> Location:
        """The file and line of a node of `tree`. What a macro expands to is on the line that uses the macro."""
        return self._fragment.locate(self._body.row + node.start_point.row)
