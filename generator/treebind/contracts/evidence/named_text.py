"""Bytes with no length beside them: text that C spells as unsigned, images, and what another function measures."""

from collections.abc import Iterator, Mapping

from treebind.base.words import words
from treebind.contracts import facets as f
from treebind.contracts import vocabulary as names
from treebind.contracts.contract import Claim, Contract, Evidence, Strength, value_of
from treebind.contracts.pointers import Indirection, is_byte
from treebind.contracts.scene import Source
from treebind.model.declarations import Function
from treebind.model.queries import INTEGERS, alias_names, builtin_name, parameters_identity
from treebind.model.types import Type


def is_named_like_text(item: Type) -> bool:
    """`typedef unsigned char xmlChar`, but not `u_char`."""
    is_narrow = builtin_name(item) in INTEGERS and is_byte(item)
    return is_narrow and any(
        names.has_word(alias, "characters") and not names.has_word(alias, "signs") for alias in alias_names(item)
    )


def is_image(name: str) -> bool:
    return names.is_buffer(name) or names.has_word(name, "pixels")


def image_extent(sizes: Mapping[str, f.Size]) -> f.Items | None:
    """Among integers of these names, the only height times the only stride."""
    heights, pitches = (
        [size for name, size in sizes.items() if names.listed(kind).intersection(words(name)[-1:])]
        for kind in ("heights", "pitches")
    )
    return f.Items(f.Arithmetic(heights[0], "*", pitches[0])) if len(heights) == len(pitches) == 1 else None


class NamedText(Source):
    reads_pointers_only = True

    def of_function(self, function: Function, known: Contract) -> Iterator[Claim]:
        for subject, pointer in self.scene.pointers(function).items():
            is_open = isinstance(value_of(known[subject].extent), f.Many | None) and not pointer.is_reference
            if is_open and is_byte(pointer.target) and (reading := self._reading(function, pointer)):
                yield Claim(subject, reading[0], Evidence(Strength.NAME, reading[1]))

    def _reading(self, function: Function, pointer: Indirection) -> tuple[f.Extent, str] | None:
        is_result = pointer.subject == f.RESULT
        if pointer.kind == "number":
            if is_named_like_text(pointer.target) and (is_result or pointer.is_const):
                return f.Terminated(), "its type is named like a character"
            last = words(function.simple_name if is_result else pointer.name)[-1:]
            has_numbers = any(builtin_name(each.type) in INTEGERS for each in function.parameters)
            if pointer.is_const and (is_result or not has_numbers) and names.listed("strings").intersection(last):
                return f.Terminated(), "it is named like text"
        if is_result:
            return self._by_siblings(function, pointer)
        buffers = [each for at, each in self.scene.pointers(function).items() if at >= 0 and each.is_scalar]
        if buffers != [pointer] or not is_image(pointer.name) or pointer.is_text:
            return None
        integers = {
            p.name: f.ValueOf(at) for at, p in enumerate(function.parameters) if builtin_name(p.type) in INTEGERS
        }
        image = image_extent(integers)
        return (image, "other parameters are named like its height and stride") if image else None

    def _by_siblings(self, function: Function, result: Indirection) -> tuple[f.Extent, str] | None:
        """`column_bytes(row, i)` measures `column_blob(row, i)`. Text need not be cut."""
        name, last = function.simple_name, words(function.simple_name)[-1:]
        if function.kind != "function" or function.macro or not function.parameters or result.kind == "character":
            return None
        if not names.listed("contents", "blobs", "pixels").intersection(last) or not name.lower().endswith(last[0]):
            return None
        start, is_capital = name[: -len(last[0])], name[-len(last[0])].isupper()

        def siblings(stem: str, *kinds: str) -> dict[str, f.Size]:
            endings = sorted(map(str.capitalize if is_capital else str, names.listed(*kinds)))
            found = (stem + each for each in endings if self._is_measure(function, stem + each))
            return {each: f.Member(each, is_called=True) for each in found}

        if image := image_extent(siblings(start, "heights", "pitches")):
            return image, "other functions are named like its height and stride"
        # What may be written is meant to be shared, and a copy would not do.
        for stem in (name if is_capital else f"{name}_", start) if result.is_const else ():
            for sibling, size in siblings(stem, "size_starts", "byte_counts").items():
                return f.Items(size), f"`{sibling}()` is named like its length"
        return None

    def _is_measure(self, function: Function, name: str) -> bool:
        return any(
            isinstance(other, Function)
            and builtin_name(other.result) in INTEGERS
            and parameters_identity(other) == parameters_identity(function)
            for other in self.scene.model.find(f"{function.scope}::{name}".removeprefix("::"))
        )
