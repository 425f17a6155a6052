"""The functions that add a reference to a counted object, and those that are documented to drop one."""

from collections.abc import Iterator

from treebind.base.words import words
from treebind.contracts import facets as f
from treebind.contracts import vocabulary as names
from treebind.contracts.comments import summary_of
from treebind.contracts.contract import Claim, Contract, Evidence, Strength
from treebind.contracts.pointers import Indirection
from treebind.contracts.scene import Source
from treebind.model.declarations import Function
from treebind.model.queries import alias_names, class_in


class References(Source):
    reads_pointers_only = True

    def of_function(self, function: Function, known: Contract) -> Iterator[Claim]:
        pointers = self.scene.pointers(function)
        counted, result = pointers.get(0), pointers.get(f.RESULT)
        is_method = function.kind != "function" and not function.static
        if counted is None or not counted.is_instance or counted.is_reference or len(function.parameters) != 1:
            return
        if result and class_in(result.type) != class_in(counted.type):
            return
        summary = summary_of(function)
        if names.phrase("drops_reference").search(summary) and not (result or is_method):
            why = "its documentation says that it drops a reference"
            yield Claim(0, f.Fate("destroyed"), Evidence(Strength.DOCUMENTATION, why, function.location))
        elif names.phrase("adds_reference").search(summary) or _is_named_like_adding(function, counted):
            # Only a guess, whatever says so: a call that takes the reference over may show no sign of that.
            evidence = Evidence(Strength.NAME, "the function is named or described like one that adds a reference")
            if result or not is_method:
                yield Claim(f.RESULT if result else 0, f.Owned(is_reference=True), evidence)


def _is_named_like_adding(function: Function, counted: Indirection) -> bool:
    """`blob_ref` and `Retain_Blob`. In `reference_free(reference*)` and `has_ref` the word is no verb."""
    named, parts = class_in(counted.type), words(function.simple_name)
    spellings = (named.name if named else "", *alias_names(counted.type), *alias_names(counted.target))
    own = [word for name in spellings for word in words(name)]
    rest = list(parts)
    for word in set(own) & set(parts):
        rest.remove(word)
    is_other = names.has_word("_".join(rest), "questions", "freeing", "closing", "finishing", "forgetting", "lowering")
    return bool(rest) and rest[-1] in names.listed("referencing") and not is_other
