"""What the documentation says in words: "may be NULL", "the caller must free it with F", "is not copied"."""

import re
from collections.abc import Iterator
from textwrap import shorten

from treebind.base.once import cached_property, once_each
from treebind.base.patterns import regex
from treebind.contracts import facets as f
from treebind.contracts import vocabulary
from treebind.contracts.comments import comment_of
from treebind.contracts.contract import Claim, Contract, Evidence, Strength
from treebind.contracts.keepers import keeper_of
from treebind.contracts.lookup import free_functions, function_named
from treebind.contracts.pointers import Indirection, is_byte
from treebind.contracts.scene import Source
from treebind.contracts.vocabulary import phrase
from treebind.model.declarations import Function
from treebind.model.queries import INTEGERS, builtin_name, class_in

_MARKUP = regex(r"[`%#]|(?<!\w)@(?=\w)|\(\)")
_SENTENCE_END = regex(r"(?<=[.;!])\s+|\n\s*\n|\n\s*- ")


class Documentation(Source):
    reads_pointers_only = True

    def of_function(self, function: Function, known: Contract) -> Iterator[Claim]:
        pointers = self.scene.pointers(function)
        if pointers and function.doc.text and phrase("of_interest").search(function.doc.text):
            yield from self._claims(function)
        first = pointers.get(0)
        if first and first.is_instance and len(function.parameters) == 1 and function.name in self._releases:
            yield Claim(0, f.Fate("destroyed"), self._releases[function.name])

    @once_each
    def _claims(self, function: Function) -> list[Claim]:
        return list(self._reading(function))

    def _reading(self, function: Function) -> Iterator[Claim]:
        pointers, comment = self.scene.pointers(function), comment_of(function)
        general = [each for each in _sentences(comment.rest) if phrase("of_interest").search(each)]
        handed_out = [each for each in pointers.values() if _is_handed_out(each)]
        for subject, pointer in pointers.items():
            # Every sentence is put in the same terms, with `it` for the pointer.
            name = regex(rf"\b{re.escape(pointer.name)}\b")
            own = _sentences(comment.entries.get(subject, ""))
            is_nameable = subject != f.RESULT and pointer.name.lower() not in vocabulary.listed("ordinary_words")
            naming = [each for each in general if is_nameable and pointer.name in each and name.search(each)]
            found = [
                (value, each) for each in own for value in self._values(function, pointer, "own", name.sub("it", each))
            ]
            found += [
                (v, each) for each in naming for v in self._values(function, pointer, "named", name.sub("IT", each))
            ]
            if pointer in handed_out:
                about_result = (each for each in general if phrase("about_result").search(each))
                said = [*own, *naming, *(about_result if len(handed_out) == 1 else ())]
                found += [(owner, each) for each in said if (owner := self._owner(function, pointer, each))]
            elif subject != f.RESULT and not pointer.is_reference:
                found += self._lengths(function, pointer, comment.entries)
            # Of two sentences that disagree, the one that is safer to act on counts.
            for value, sentence in sorted(found, key=lambda pair: pair[0] not in (f.Null.FORBIDDEN, f.Borrowed())):
                why = f'its documentation says "{shorten(sentence, 80, placeholder=" ...")}"'
                yield Claim(subject, value, Evidence(Strength.DOCUMENTATION, why, function.location))

    def _values(self, function: Function, pointer: Indirection, voice: str, sentence: str) -> Iterator[f.Value]:
        def says(what: str) -> bool:
            return bool(phrase(f"{voice}_{what}").search(sentence))

        is_list = pointer.inner is not None and builtin_name(pointer.inner) == "char"
        if is_list and voice == "own" and says("terminated"):
            yield f.Terminated()
        if _is_handed_out(pointer):
            return
        if says("never_null"):
            yield f.Null.FORBIDDEN
        elif says("null") and not phrase("failure").search(sentence):
            yield f.Null.ALLOWED
        if voice == "own":
            yield from _of_entry(function, pointer, sentence)
        elif pointer.is_instance and not pointer.is_reference and says("destroyed"):
            yield from () if phrase("condition").search(sentence) else [f.Fate("destroyed")]
        if says("kept") and pointer.kind != "function":
            keeper = keeper_of(self.scene, function)
            makes = (
                function.kind != "constructor" and class_in(function.result) and keeper in (f.GLOBAL, pointer.subject)
            )
            yield f.Kept(f.RESULT if makes else f.GLOBAL if keeper == pointer.subject else keeper)
        if says("consumed") and not pointer.is_reference and not phrase("denial").search(sentence):
            yield f.Fate("consumed", is_certain=not phrase("condition").search(sentence))

    def _owner(self, function: Function, pointer: Indirection, sentence: str) -> f.Owner | None:
        borrowed, owned = phrase("borrowed").search(sentence), phrase("owned").search(sentence)
        found = borrowed or owned
        if found is None or self._is_about_another(function, sentence[: found.start()]):
            return None
        if borrowed:
            return f.Borrowed()
        if phrase("denial").search(sentence) or phrase("only_if").search(sentence):
            return None
        is_reference = bool(phrase("reference").search(sentence))
        for name in phrase("release").findall(sentence, found.start()):
            is_builtin = name in ("free", "delete[]", "delete")
            release = name if is_builtin else function_named(self.scene.model, name, function.scope)
            allocates = vocabulary.has_word(name, "making") and not vocabulary.has_word(name, "freeing", "closing")
            if release and release != function.name and not allocates:
                return f.Owned(release, is_reference)
        if phrase("from_malloc").search(sentence):
            return f.Owned("free")
        named = class_in(pointer.inner or pointer.target)
        record = self.scene.model.record(named) if named else None
        is_cpp = record and record.complete and any(isinstance(member, Function) for member in record.members)
        return f.Owned("delete" if is_cpp and phrase("deleted").search(sentence) else "", is_reference)

    def _is_about_another(self, function: Function, text: str) -> bool:
        """One comment often describes several functions. A name without `_` or a capital may be an ordinary word."""
        names = set(re.findall(r"\b\w+[A-Z_]\w+", text))
        return function.simple_name not in names and any(
            function_named(self.scene.model, n, function.scope) for n in names
        )

    def _lengths(
        self, function: Function, pointer: Indirection, entries: dict[f.Subject, str]
    ) -> Iterator[tuple[f.Value, str]]:
        """Where an integer is described as the number of items in it."""
        for index, parameter in enumerate(function.parameters):
            first = next(iter(_sentences(entries.get(index, ""))), "")
            found = phrase("length_of").fullmatch(first) if builtin_name(parameter.type) in INTEGERS else None
            is_its_own = found is not None and found["array"] == pointer.name and pointer.kind != "handle"
            if found and is_its_own and (is_byte(pointer.target) or (found["items"] and "byte" not in first)):
                yield f.Items(f.ValueOf(index)), first

    @cached_property
    def _releases(self) -> dict[str, Evidence]:
        """The functions that some documentation says to release an instance with."""
        found = {}
        for function in free_functions(self.scene.model):
            if function.doc.text and phrase("owned").search(" ".join(_MARKUP.sub("", function.doc.text).split())):
                for claim in self._claims(function):
                    if isinstance(claim.value, f.Owned):
                        found[claim.value.release] = claim.evidence
        return found


def _of_entry(function: Function, pointer: Indirection, sentence: str) -> Iterator[f.Value]:
    if pointer.kind == "number" and not pointer.is_const and phrase("own_output").search(sentence):
        yield f.Direction.OUT
    found = phrase("own_items").search(sentence)
    # Characters are text, whatever their number.
    if not found or pointer.is_text or pointer.kind == "handle" or (is_byte(pointer.target) and not found["bytes"]):
        return
    if found["bytes"] and not is_byte(pointer.target):
        return
    integers = [each.name if builtin_name(each.type) in INTEGERS else "" for each in function.parameters]
    if found["count"].isdecimal():
        yield f.Items(int(found["count"]))
    elif found["count"] in integers:
        yield f.Items(f.ValueOf(integers.index(found["count"])))


def _is_handed_out(pointer: Indirection) -> bool:
    is_output = pointer.kind == "pointer" and not pointer.is_const
    return not pointer.is_reference if pointer.subject == f.RESULT else is_output


def _sentences(text: str) -> list[str]:
    return [" ".join(each.split()) for each in _SENTENCE_END.split(_MARKUP.sub("", text)) if each.strip()]
