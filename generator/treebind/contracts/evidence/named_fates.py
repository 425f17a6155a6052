"""Which calls end an argument or empty their receiver, and which add a reference, judged from their names."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from treebind.base.once import cached_property
from treebind.base.words import words
from treebind.contracts import facets as f
from treebind.contracts import vocabulary as names
from treebind.contracts.comments import summary_of
from treebind.contracts.contract import Claim, Contract, Evidence, Strength, value_of
from treebind.contracts.keepers import next_field
from treebind.contracts.lookup import free_functions
from treebind.contracts.pointers import Indirection, is_byte
from treebind.contracts.scene import Source
from treebind.model.declarations import Function
from treebind.model.queries import INTEGERS, alias_names, builtin_name, class_in, pointee
from treebind.model.types import Type, is_const

_TIERS = ("freeing", "closing", "finishing")


class NamedFates(Source):
    def of_function(self, function: Function, known: Contract) -> Iterator[Claim]:
        name, pointers = function.simple_name, self.scene.pointers(function)
        mutates = function.kind == "method" and not function.const and not function.static
        if mutates and len(words(name)) == 1 and names.has_word(name, "emptying"):
            yield _guess(f.RECEIVER, f.Fate("emptied"), f"the method is called `{name}`")
        elif mutates and self._reloads(function):
            yield _guess(f.RECEIVER, f.Fate("emptied"), "it loads new contents into an object that can be cleared")
        if _copies_onto(function, pointers.get(0)):
            yield _guess(0, f.Fate("emptied"), "the receiver is copied onto it")
        if not pointers or function.kind == "constructor" or _makes(function):
            return
        if cleared := self._cleared(function, known):
            for pointer in cleared:
                yield _guess(pointer.subject, f.Fate("destroyed"), "the function is named like one that releases it")
        elif ended := self._ended(function):
            yield _guess(ended.subject, f.Fate("destroyed"), "the function is named like one that releases it")
        elif names.has_word(name, "taking_over") and not _is_question(function):
            for pointer in _taken_over(function, pointers, known):
                yield _guess(pointer.subject, f.Fate("consumed"), "the function is named like one that takes it over")
        result = pointers.get(f.RESULT)
        owner = value_of(known.result.owner)
        if result and isinstance(owner, f.Owned) and not owner.release and (release := self._release_of(result)):
            yield _guess(f.RESULT, f.Owned(release.name), "it is the only function named like its release")

    def _reloads(self, method: Function) -> bool:
        verb, *rest = words(method.simple_name) or ("",)
        if verb not in names.listed("reloading") or not names.listed("reloaded_from").issuperset(rest):
            return False
        record = self.scene.class_of(method)
        members = (each for each in record.members if isinstance(each, Function)) if record else ()
        return any(each.simple_name.lower() in names.listed("emptying") for each in members)

    def _cleared(self, function: Function, known: Contract) -> list[Indirection]:
        """A releasing function is given the caller's variables so that it can clear them: `close(T** p)`."""
        parts = _split(function.simple_name)
        at = next((at for at, word in enumerate(parts) if word in names.listed("freeing", "closing")), None)
        if at is None or function.kind != "function" or _is_question(function):
            return []
        variables = [
            each
            for subject, each in self.scene.pointers(function).items()
            if subject != f.RESULT and each.inner and _class_name(each) and not each.is_const
            if value_of(known[subject].extent) in (None, f.One()) and not names.has_word(each.name, "outputs")
            if value_of(known[subject].direction) is not f.Direction.OUT
        ]
        after = [word for word in parts[at + 1 :] if word not in names.listed("variants")]
        frees = parts[at] in names.listed("freeing")
        if (
            variables
            and variables[0].subject == 0
            and (names.listed("parts").isdisjoint(after) if frees else not after)
        ):
            return variables if frees else variables[:1]
        # `destroy_info(context, info**)` leaves the context.
        return [each for each in variables if any(_is_called(each, word) for word in after or parts[:at][-1:])]

    def _ended(self, function: Function) -> Indirection | None:
        tier, pointer = self._named_after(function)
        if pointer is None:
            return None
        type_name, parts = _class_name(pointer), words(function.simple_name)
        if tier == len(_TIERS):
            # `result_clear` is a release only in a library that releases other things, and this in no other way.
            is_expected = len(self._releases) > 1 or _is_described_as_release(function)
            return pointer if is_expected and self._best_tiers.get(type_name) == tier else None
        is_plain = tier == 0 or "delete" in parts or parts[-1] == "discard"
        if pointer.kind == "object" and function.kind == "function":
            # `node_free` frees only what is inside a node, unless some function hands out nodes.
            is_first = pointer.subject == 0 and (is_plain or tier == self._best_tiers.get(type_name))
            return pointer if type_name in self._handed_out and (is_first or is_plain) else None
        if pointer.kind == "object" or is_plain:
            return pointer if is_plain else None
        is_paired = "release" in parts and type_name in self._acquired
        return pointer if tier == self._best_tiers.get(type_name, tier) and not is_paired else None

    def _named_after(self, function: Function) -> tuple[int, Indirection | None]:
        """The tier of a function's releasing word, and the argument that it applies to."""
        parts = _split(function.simple_name)
        found = [
            (tier, at) for tier, kind in enumerate(_TIERS) for at, w in enumerate(parts) if w in names.listed(kind)
        ]
        if not found or _is_question(function) or _makes(function):
            return (0, None) if found else (len(_TIERS), self._last_resort(function))
        tier, at = found[0]
        pointers = [each for subject, each in self.scene.pointers(function).items() if subject != f.RESULT]
        candidates = [
            each
            for each in pointers
            if _class_name(each) and (each.kind == "handle" or not each.is_reference or each.inner)
        ]
        after = [word for word in parts[at + 1 :] if word not in names.listed("variants")]
        is_alone = len(function.parameters) == len(candidates) == 1 and function.kind == "function"
        if (
            after
            and is_alone
            and names.listed("whole_lists").issuperset(after)
            and next_field(self.scene, candidates[0].type)
        ):
            return tier, candidates[0]
        if after:
            # `free_node(tree, node)` frees the node.
            matching = [each for each in candidates if _is_called(each, after[-1])]
            is_alone = len(function.parameters) == 1 and function.kind == "function" and tier == 0
            is_whole = is_alone and not names.listed("parts").intersection(after)
            return tier, next(reversed(matching or [c for c in candidates if is_whole and c.kind == "handle"]), None)
        if function.kind != "function":
            return tier, candidates[0] if len(candidates) == len(function.parameters) == 1 else None
        if len(candidates) > 1:
            return tier, next((each for each in reversed(candidates) if at and _is_called(each, parts[at - 1])), None)
        # `pool_free(pool, index)` frees something in the pool.
        others = [
            each for index, each in enumerate(function.parameters) if not candidates or index != candidates[0].subject
        ]
        are_switches = all(
            names.has_word(each.name, "switches") or builtin_name(each.type) == "bool" or _is_status(each.type)
            for each in others
        )
        return tier, candidates[0] if candidates and are_switches else None

    def _last_resort(self, function: Function) -> Indirection | None:
        """The handle of a function that takes nothing else, and whose last word or documentation hints at an end."""
        is_simple = function.kind == "function" and len(function.parameters) == 1 and not pointee(function.result)
        handle = self.scene.pointers(function).get(0) if is_simple else None
        if handle is None or handle.kind != "handle" or handle.is_const or _is_question(function):
            return None
        # `file_error_clear` is about the error.
        *before, verb = _split(function.simple_name) or ("",)
        is_whole = len(before) < 2 or len(before[-1]) < 2 or _is_called(handle, before[-1])
        is_named = verb in names.listed("last_resorts") and is_whole
        return (
            handle
            if (is_named and builtin_name(function.result) == "void") or _is_described_as_release(function)
            else None
        )

    @cached_property
    def _releases(self) -> dict[str, list[tuple[int, Function]]]:
        """For each class, and for `void`, the functions that are named like its release, with their tiers."""
        found = defaultdict(list)
        for function in free_functions(self.scene.model):
            tier, pointer = self._named_after(function)
            if pointer:
                found[_class_name(pointer)].append((tier, function))
            elif _split(function.simple_name)[-1:] == ("free",) and len(function.parameters) == 1:
                target = pointee(function.parameters[0].type)
                found[builtin_name(target) if target else ""].append((0, function))
        return found

    @cached_property
    def _best_tiers(self) -> dict[str, int]:
        return {name: min(tier for tier, _ in releases) for name, releases in self._releases.items()}

    @cached_property
    def _handed_out(self) -> set[str]:
        results = [pointee(each.result) for each in free_functions(self.scene.model)]
        outputs = (pointee(p.type) for each in free_functions(self.scene.model) for p in each.parameters)
        results += [pointee(each) for each in outputs if each and not is_const(each)]
        return {named.name for made in results if made and not is_const(made) and (named := class_in(made))}

    @cached_property
    def _acquired(self) -> set[str]:
        acquiring = (each for each in free_functions(self.scene.model) if names.has_word(each.simple_name, "acquiring"))
        return {named.name for each in acquiring for p in each.parameters[:1] if (named := class_in(p.type))}

    def _release_of(self, result: Indirection) -> Function | None:
        key = _class_name(result) if result.is_instance else "void" if result.is_scalar else ""
        best = [
            f for tier, f in self._releases.get(key, ()) if tier == self._best_tiers[key] and len(f.parameters) == 1
        ]
        return best[0] if key and len(best) == 1 else None


def _copies_onto(function: Function, target: Indirection | None) -> bool:
    """As in `void copy_to(Document* target) const`."""
    if target is None or target.is_const or not function.const or builtin_name(function.result) != "void":
        return False
    return names.has_word(function.simple_name, "copying") and _class_name(target) == function.scope


def _guess(subject: f.Subject, value: f.Value, why: str) -> Claim:
    return Claim(subject, value, Evidence(Strength.NAME, why))


def _is_status(type_: Type) -> bool:
    """Whether it is where an integer could be reported to."""
    target = pointee(type_)
    return target is not None and not is_const(target) and builtin_name(target) in INTEGERS and not is_byte(target)


def _makes(function: Function) -> bool:
    """In `init_free_list(list**)`, the verb is the first of the two. In `init_options_free` it is the last."""
    parts = words(function.simple_name)
    at = next((at for at, word in enumerate(parts[:-1]) if word in names.listed("freeing")), 0)
    return at > 0 and parts[at - 1] in names.listed("making") and parts[-1] not in names.listed("variants")


def _is_described_as_release(function: Function) -> bool:
    return bool(names.phrase("releases_it").search(summary_of(function)))


@cache
def _split(name: str) -> tuple[str, ...]:
    """Its words, also where a short prefix is joined to the verb, as in `fclose`."""
    parts: list[str] = []
    for word in words(name):
        verb = next((verb for verb in names.listed("joined_verbs") if word.endswith(verb)), "")
        prefix = word.removesuffix(verb) if verb else ""
        parts += (prefix, verb) if 0 < len(prefix) <= 3 and prefix not in names.listed("no_prefixes") else (word,)
    return tuple(parts)


def _is_question(function: Function) -> bool:
    """`query_finalize(query*)` is none: there the word names a type."""
    parts = words(function.simple_name)
    types = {word for each in function.parameters if (named := class_in(each.type)) for word in words(named.name)}
    is_amount = parts[-2:-1] == ("free",) and parts[-1] in names.listed("amounts", "counts", "sizes")
    return is_amount or not (names.listed("questions") - types).isdisjoint(parts)


def _class_name(pointer: Indirection) -> str:
    """Of the instance that it points to, or of the one whose pointer it may clear."""
    target: Type | None = pointer.target if pointer.is_instance else pointer.inner
    named = class_in(target) if target and not pointee(target) else None
    return named.name if named else ""


def _is_called(pointer: Indirection, word: str) -> bool:
    spellings = (_class_name(pointer), *alias_names(pointer.type), *alias_names(pointer.target))
    known = {*words(pointer.name), *(last for name in spellings for last in names.type_words(name)[-1:])}
    return word in known or any(
        len(each) > 3 and (word.startswith(each) or each.startswith(word)) and not word.endswith("s") for each in known
    )


def _taken_over(function: Function, pointers: dict[f.Subject, Indirection], known: Contract) -> Iterator[Indirection]:
    """Buffers, and the sole pointer of a function that frees. A method that starts with `take` gives something up."""
    parts = words(function.simple_name)
    given = [each for subject, each in pointers.items() if subject != f.RESULT and not each.is_reference]
    for pointer in () if parts[0] == "take" and not names.has_word("_".join(parts[1:]), "taking_over") else given:
        is_buffer = value_of(known[pointer.subject].extent) not in (None, f.One())
        is_freed = "free" in parts and len(given) == 1
        is_handed = "take" in parts and not pointer.is_const and pointer.kind == "character"
        if pointer.kind not in ("handle", "object", "function") and (is_buffer or is_freed or is_handed):
            yield pointer
