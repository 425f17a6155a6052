"""What an inline body removes from its object or gives of it, whatever the function is called."""

import re
from collections.abc import Collection, Iterator

from treebind.base.patterns import regex
from treebind.model.declarations import Function
from treebind.model.unit import Body, Model

_REMOVERS = (
    "erase|erase_if|pop|pop_front|pop_back|clear|swap|extract|merge|remove|remove_if|unique|splice|resize|assign"
)
_REPLACERS = "reset|emplace"
_OWN = r"(?:this->)?"
_PLACE = r"(?:(?P<holder>[\w$]+)(?:\.|->))?(?P<name>[\w$]+)"
_EMPTIED = (
    regex(rf"{_PLACE}(?:=|(?:\.|->)(?:{_REMOVERS})\()"),
    regex(rf"(?:std::)?(?:{_REMOVERS}|move|exchange)\({_PLACE}[,)]"),
)
_REFILLED = regex(rf"{_PLACE}\.(?:{_REPLACERS})[(<]")
_TRADE = regex(r"\b(?:swap|merge|splice)\(")
_ARGUMENT = regex(rf"{_PLACE}[,)]")
_CALLED = regex(rf"{_PLACE}\(")
_ASSIGNED = regex(r"\*?([\w$]+)=")


def _texts(body: Body | None, *kinds: str) -> Iterator[str]:
    """The expressions of these kinds, without spaces."""
    waiting = [*body.tree.parts] if body else []
    while waiting:
        node = waiting.pop()
        waiting += node.named_children
        if node.type in kinds and node.text:
            yield "".join(node.text.decode(errors="replace").split())


def deleted_names(model: Model, function: Function) -> set[str]:
    """The plain names that follow `delete`."""
    body = model.body(function)
    texts = _texts(body, "delete_expression") if body and "delete" in body.words else ()
    found = (re.fullmatch(rf"delete{_OWN}(\w+)", text) for text in texts)
    return {match[1] for match in found if match}


def returned_field(model: Model, function: Function) -> str | None:
    """The name that it returns, if that is all that it does."""
    match = re.fullmatch(rf"\{{return{_OWN}(\w+);\}}", next(_texts(model.body(function), "compound_statement"), ""))
    return match[1] if match else None


def mentioned_names(model: Model, function: Function) -> set[str] | None:
    """None if its body cannot be seen."""
    body = model.body(function)
    return set(_texts(body, "identifier", "field_identifier")) if body else None


def uses_only_key(model: Model, function: Function, field: str) -> bool:
    """Whether it touches only the item of this map whose key is its first parameter, and calls nothing else."""
    key = function.parameters[0] if function.parameters else None
    body = model.body(function) if key and key.name and not function.virtual else None
    if key is None or body is None:
        return False
    text = re.sub(r"\s*([^\w\s])\s*", r"\1", re.sub(r"\bthrow\b[^;]*;", ";", body.text))
    own = rf"(?<![\w.>]){_OWN}{re.escape(field)}"
    found = rf"{own}\.find\({key.name}\)"
    places = [name for name in re.findall(rf"(\w+)={found}", text) if not _is_stepped(name, text)]
    item = "|".join([found, key.name, *places])
    keyed = (
        rf"{own}(?:\[{key.name}\]|\.(?:at|find|count|contains|erase|try_emplace|emplace)\((?:{item})[,)]|\.c?end\(\))"
    )
    rest, count = re.subn(keyed, "@", text)
    is_ranged = re.search(r"\.erase\([^;]*,", text)
    calls = set(re.findall(r"(\w+)\(", rest)) - {"if", "return", "get", "move", "assert"}
    return bool(count) and not (calls or is_ranged or re.search(rf"\b(?:{re.escape(field)}|{key.name}|delete)\b", rest))


def _is_stepped(name: str, text: str) -> bool:
    return len(re.findall(rf"\b{name}(?:=(?!=)|\+\+|--)|(?:\+\+|--){name}\b", text)) > 1


def removes_from(
    model: Model,
    function: Function,
    containers: Collection[str],
    singles: Collection[str],
    methods: Collection[Function],
) -> bool:
    """Whether it takes items out of these fields or assigns their holder, also through the holder's `methods`.

    `singles` are fields that have room for one item, and so lose it when they get another.
    """
    holders = {"this", *(each.name for each in function.parameters)}
    fields = {*containers, *singles}

    def own_name(place: re.Match[str] | None) -> str:
        return place["name"] if place and (place["holder"] or "this") in holders else ""

    def removes(text: str) -> bool:
        places = (*(pattern.match(text) for pattern in _EMPTIED), *_traded(text))
        is_emptied = text.startswith("*this=") or not fields.isdisjoint(map(own_name, places))
        return is_emptied or own_name(_REFILLED.match(text)) in singles

    waiting, seen = [function], {function.simple_name}
    while waiting:
        each = waiting.pop()
        may_assign_whole = each is function and function.kind == "function"
        for text in _texts(model.body(each), "call_expression", "assignment_expression"):
            if removes(text) or (may_assign_whole and (whole := _ASSIGNED.match(text)) and whole[1] in holders):
                return True
            if (called := own_name(_CALLED.match(text))) and called not in seen:
                seen.add(called)
                waiting += (method for method in methods if method.simple_name == called and not method.const)
    return False


def _traded(text: str) -> list[re.Match[str] | None]:
    """What may be an argument of a swap, a merge or a splice."""
    starts = [trade.end() for trade in _TRADE.finditer(text)]
    starts += [at + 1 for at in range(starts[0], len(text)) if text[at] == ","] if starts else ()
    return [_ARGUMENT.match(text, start) for start in starts]
