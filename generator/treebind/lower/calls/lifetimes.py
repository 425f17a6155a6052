"""Which arguments a call ties to its result or to its receiver, and which it ends or changes, as its contract says.

Where nothing says whom a result is borrowed from, it keeps the receiver and the class arguments. If it can point to
text or numbers, it keeps those arguments too.
"""

from itertools import compress
from typing import Literal, get_args

from msgspec import Struct

from treebind.analysis.traits import self_parameter
from treebind.base.structs import replace
from treebind.contracts import facets as f
from treebind.contracts import vocabulary as names
from treebind.contracts.contract import Strength, value_of
from treebind.contracts.keepers import views_filled
from treebind.lower.anchors import anchors_of
from treebind.lower.calls import borrowing
from treebind.lower.calls.chains import link_freed_by
from treebind.lower.calls.statements import Site
from treebind.lower.calls.steps import Call, Output, Step
from treebind.model.declarations import Record
from treebind.model.queries import pointee, referent, std_name
from treebind.model.types import Pointer, Reference, Type, is_const, unaliased
from treebind.plan import expressions as x
from treebind.plan.ties import Flag, Ties

_INSTANCES = ("reference", "pointer", "handle")
_FLAGS: frozenset[Flag] = frozenset(get_args(Flag))
_OBJECTS = (*_INSTANCES, "view", "smart")


class _Argument(Struct, frozen=True):
    position: int
    subject: f.Subject
    name: str
    holds: str
    record: Record | None
    is_mutable: bool
    has_objects: bool = False
    is_smart: bool = False
    """Whether it is a smart pointer, or a container of them."""
    is_moved: bool = False
    """Whether the call moves from it, since it cannot be copied."""


def plan_ties(
    call: Call, site: Site, steps: list[Step], outputs: list[Output], has_self: bool
) -> tuple[Ties, list[str]]:
    """The ties, and what was guessed."""
    planner = _Planner(call, site, steps, outputs, has_self)
    ties = planner.sharing(planner.changing(planner.lending(planner.ending(planner.filling(planner.keeping())))))
    return replace(planner.calling_back(ties), followed=planner.followed(), traded=planner.traded()), planner.guesses


class _Planner:
    def __init__(self, call: Call, site: Site, steps: list[Step], outputs: list[Output], has_self: bool) -> None:
        self._call, self._site, self._steps, self._outputs = call, site, steps, outputs
        self._function, self._lending = call.function, call.context.lending
        self._is_constructor = call.function.kind == "constructor"
        siblings = self._lending.const_methods(site.owner.record) if site.owner and has_self else {}
        is_store = isinstance(site.callee, x.Subscript) and site.callee.stores
        self._is_twin = not is_store and borrowing.has_const_twin(call.function, siblings)
        self._is_checked = isinstance(site.callee, x.Subscript) and site.callee.size is not None
        self._is_getter = self._is_checked or borrowing.is_getter(call.function, self._is_twin)
        self._has_self, self._arguments = has_self, self._describe(has_self)
        self.guesses: list[str] = []

    def _describe(self, has_self: bool) -> list[_Argument]:
        parameters, owner, arguments = self._function.parameters, self._site.owner, []
        if has_self and owner:
            at = self._site.receiver
            is_mutable = not self._function.const if at is None else _is_mutable(parameters[at].type)
            arguments.append(
                _Argument(0, f.RECEIVER if at is None else at, "self", "reference", owner.record, is_mutable)
            )
        for step in self._steps:
            if taken := step.input:
                type_ = parameters[step.index].type if 0 <= step.index < len(parameters) else None
                found = borrowing.item_in(self._call.context, type_) if type_ else None
                arguments.append(
                    _Argument(
                        len(arguments),
                        step.index,
                        taken.name,
                        taken.holds,
                        found[0] if found else None,
                        type_ is not None and _is_mutable(type_),
                        bool(step.conversion and step.conversion.has_objects),
                        type_ is not None and borrowing.has_smart_pointers(type_),
                        step.kind == "object" and isinstance(step.arguments[step.index], x.Moved),
                    )
                )
        return [argument for argument in arguments if argument.holds or argument.is_smart or argument.is_moved]

    def keeping(self) -> Ties:
        call, outputs = self._call, self._outputs
        positions = {each.subject: each.position for each in self._arguments if each.holds in _OBJECTS}
        borrowed = self._lenders()
        retained: dict[int, f.Kept] = {}
        for argument in self._arguments:
            fact = call.contract[argument.subject].kept
            if not argument.holds or fact is None:
                continue
            if (keeper := fact.value.by) is None or positions.get(keeper) == argument.position:
                continue
            if keeper not in positions and keeper in views_filled(call.context.contracts.scene, self._function):
                continue  # Each view of the list keeps it.
            is_by_new = keeper == f.RECEIVER and self._is_constructor
            is_by_output = any(step.index == keeper and step.output and not step.input for step in self._steps)
            if keeper == f.RESULT and argument.holds == "callback":
                # The library goes on calling it, even if Python lets go of a result that it only borrows.
                retained[argument.position], guess = fact.value, f"`{argument.name}` lasts as long as the result"
            elif is_by_new or ((keeper == f.RESULT or is_by_output) and any(map(_is_instance, outputs))):
                borrowed.add(argument.position)
                guess = f"the {'new object' if is_by_new else 'result'} keeps `{argument.name}` alive"
            elif keeper != f.RESULT:
                retained[argument.position], guess = fact.value, f"`{argument.name}` is kept alive after the call"
            else:
                continue
            self.guesses += [guess] * fact.evidence.is_guess
        if not retained:
            return Ties(borrowed=tuple(sorted(borrowed)))
        viewed = _stored_in_kept(retained, positions)
        retained = _under_outermost({at: kept for at, kept in retained.items() if at not in viewed}, positions)
        keepers: dict[f.Subject, int | Literal["result"]] = {**positions, f.RESULT: "result"}
        retainers = {keepers.get(kept.by) for kept in retained.values() if kept.by is not None}
        if len(retainers) > 1:  # The next call may be on other keepers, and so replace nothing.
            retained = {at: f.Kept(kept.by) for at, kept in retained.items()}
        sole = retainers.pop() if len(retainers) == 1 else None
        by_position = {each.position: each.record for each in self._arguments}
        holder, items = by_position.get(sole) if isinstance(sole, int) else None, [by_position[at] for at in retained]
        adopts = holder and any(item and self._lending.destroys(holder, item) for item in items)
        return Ties(
            borrowed=tuple(sorted(borrowed)),
            retained=tuple(at for at, kept in retained.items() if not kept.until_replaced),
            stored=tuple(at for at, kept in retained.items() if kept.until_replaced),
            filled=tuple(sorted({*viewed.values()})),
            viewed=tuple(viewed),
            retainer=("forever" if sole is None else sole) if retained else 0,
            flags=_flags(adopts=bool(adopts) and names.has_word(self._function.simple_name, "inside")),
        )

    def filling(self, ties: Ties) -> Ties:
        """A view that the call fills in may point into any text that it is given, or into its receiver."""
        contract = self._call.contract
        views = views_filled(self._call.context.contracts.scene, self._function)
        if not views:
            return ties
        written = [
            at for at in views if value_of(contract[at].direction) is not f.Direction.IN and not contract[at].fate
        ]
        filled = tuple(each.position for each in self._arguments if each.subject in written and each.holds)
        others = (each for each in self._arguments if filled and each.position not in filled)
        # With no other text, the first view may be an input that the call advances.
        viewed = tuple(each.position for each in others if self._may_be_viewed(each)) or filled[: len(filled) > 1]
        return replace(ties, filled=ties.filled + filled, viewed=ties.viewed + viewed) if viewed else ties

    def _may_be_viewed(self, argument: _Argument) -> bool:
        call, pointer = self._call, self._call.pointers.get(argument.subject)
        if argument.holds in ("", "callback") or call.is_given_up(argument.subject):
            return False
        if argument.holds not in _OBJECTS:
            return (pointer is None or pointer.is_const) and value_of(
                call.contract[argument.subject].kept
            ) != f.NOT_KEPT
        is_view = argument.record is not None and call.context.traits.of_record(argument.record).is_handle
        return is_view or argument.position == 0

    def _lenders(self) -> set[int]:
        borrowing_outputs = [output for output in self._outputs if output.borrows]
        if not borrowing_outputs:
            return set()
        owner = self._call.contract.result.owner
        if self._is_raw() and not any(output.is_owned for output in borrowing_outputs):
            is_shown = owner is not None and isinstance(owner.value, f.Borrowed)
            self.guesses += ["the result is borrowed: Python never deletes it"] * (not is_shown)
        if stated := self._stated_lenders():
            return {argument.position for argument in self._arguments if argument.subject in stated}
        views_data = any(output.views_data for output in self._outputs)
        named = owner.value.lenders if owner and isinstance(owner.value, f.Borrowed) else ()
        return {
            argument.position
            for argument in self._arguments
            if argument.holds in _OBJECTS
            or (argument.holds and (argument.subject in named or views_data or argument.has_objects))
        }

    def _stated_lenders(self) -> tuple[f.Subject, ...]:
        """What a rule says that the only output which borrows is borrowed from."""
        steps = [step for step in self._steps if step.output and step.output.borrows]
        is_only = len(steps) == 1 == sum(output.borrows for output in self._outputs)
        owner = self._call.contract[steps[0].index].owner if is_only else None
        if owner and owner.evidence.strength is Strength.RULE and isinstance(owner.value, f.Borrowed):
            return owner.value.lenders
        return ()

    def _is_raw(self) -> bool:
        has_pointer_output = any(s.output and s.conversion and s.conversion.category == "pointer" for s in self._steps)
        return pointee(self._function.result) is not None or has_pointer_output

    def ending(self, ties: Ties) -> Ties:
        contract = self._call.contract
        if not any(each.is_smart or each.is_moved or contract[each.subject].fate for each in self._arguments):
            return ties
        ended: dict[str, tuple[int, ...]] = {"destroyed": (), "consumed": (), "emptied": ()}
        is_guessed = True
        for argument in self._arguments:
            fact = contract[argument.subject].fate
            if fact is None or fact.value.kind not in ended or argument.holds not in _INSTANCES:
                continue
            if self._is_constructor and argument.position == 0:
                continue
            ended[fact.value.kind] += (argument.position,)
            is_guessed &= fact.evidence.is_guess or not fact.value.is_given_up
            what = f"`{argument.name}` is" if fact.value.is_given_up else f"what was borrowed from `{argument.name}` is"
            self.guesses += [f"{what} unusable after the call"] * fact.evidence.is_guess
        moved = (each for each in self._arguments if each.is_moved and each.record and self._lending.lends(each.record))
        ended["emptied"] += tuple(each.position for each in moved)
        first = next((each for each in self._arguments[:1] if each.holds in _INSTANCES and each.is_mutable), None)
        takes = first is not None and first.position not in (*ended["consumed"], *ended["destroyed"])
        handed = tuple(
            each.position
            for each in self._arguments
            if each.is_smart and (takes or std_name(self._function.parameters[each.subject].type) == "unique_ptr")
        )
        retainer = ties.retainer
        if not ties.retained and not ties.stored and (handed or ended["consumed"]):
            retainer = first.position if first and takes else "forever"
        flags = ties.flags | _flags(guessed=is_guessed and bool(ended["destroyed"] or ended["consumed"]))
        ties = replace(ties, destroyed=ended["destroyed"], consumed=ended["consumed"], emptied=ended["emptied"])
        link = link_freed_by(self._call.context, self._function, contract) if ties.destroyed else None
        if link:
            self.guesses.append(f"the nodes that `{link[1]}` leads to are unusable after the call")
        return replace(ties, link=link, handed=handed, retainer=retainer, flags=flags)

    def lending(self, ties: Ties) -> Ties:
        context, function, owner = self._call.context, self._function, self._site.owner
        flags = ties.flags | _flags(reads=self._is_twin)
        if self._is_constructor and owner:
            is_copy = self_parameter(function, owner.record) and self._lending.copy_stands_alone(owner.record)
            owns_data = bool(is_copy) or not context.traits.of_record(owner.record).is_handle
            anchors = anchors_of(context, owner.record) if ties.borrowed and not owns_data else ()
            return replace(ties, anchors=anchors, flags=flags | _flags(owns_data=owns_data and bool(ties.borrowed)))
        results = [function.result, *(function.parameters[s.index].type for s in self._steps if s.kind == "output")]
        if names.has_word(function.simple_name, "copying", "parsing"):
            results += filter(None, map(pointee, results[1:]))
        result, found = next(((r, each) for r in results if (each := borrowing.item_in(context, r))), (None, None))
        if self._site.returns or result is None or found is None:
            return replace(ties, flags=flags)
        item, is_borrowed = found[0], any(output.borrows and not output.is_owned for output in self._outputs)
        # A handle is only a name for something that Python cannot write to in any case.
        if result is function.result and item.complete and (is_borrowed or std_name(result) == "shared_ptr"):
            flags |= borrowing.constancy(result) | _flags(like_self=self._is_twin)
        if not ties.borrowed:
            return replace(ties, flags=flags)
        if not is_borrowed:
            return replace(ties, flags=flags | _flags(owns_data=not context.traits.of_record(item).is_handle))
        ties = replace(ties, anchors=anchors_of(context, item))
        lenders = [each for each in self._arguments if each.position in ties.borrowed and each.holds in _OBJECTS]
        if names.has_word(function.simple_name, "copying") and isinstance(unaliased(result), Pointer):
            # `node.clone(document)` lies in the document.
            homes = tuple(each.position for each in lenders[1:] if each.is_mutable)
            return replace(ties, borrowed=homes or ties.borrowed, reach="elsewhere" if homes else "apart", flags=flags)
        lender = lenders[0] if lenders else None
        if lender is None or lender.record is None:
            return replace(ties, flags=flags)
        is_made = not self._is_getter and function.kind == "function" and names.has_word(function.simple_name, "making")
        if (not self._is_getter and self._lending.is_counted(lender.record)) or (is_made and not lender.is_mutable):
            return replace(ties, reach="apart", flags=flags)
        # What a C parser makes has a release of its own, and outlives the parser.
        is_parsed = function.kind == "function" and names.has_word(function.simple_name, "parsing")
        if is_parsed and not self._is_getter and item.name != lender.record.name and self._lending.is_released(item):
            return replace(ties, reach="apart", flags=flags)
        ties = replace(ties, reach=borrowing.reach_of(context, function.simple_name, lender.record, item), flags=flags)
        if lender.position or result is not function.result or not lender.record.complete:
            return ties
        reads = self._is_getter and len(self._outputs) == 1 and not ties.destroyed
        return borrowing.as_element(context, ties, function, lender.record, reads=reads, is_checked=self._is_checked)

    def changing(self, ties: Ties) -> Ties:
        stores = isinstance(self._site.callee, x.Subscript) and self._site.callee.stores
        given_up = (*ties.destroyed, *ties.consumed, *[0] * (self._is_constructor or (self._is_getter and not stores)))
        changed = [
            (each.position, each.record)
            for each in self._arguments
            if each.holds in _INSTANCES and each.is_mutable and each.position not in given_up
            if each.record and self._lending.lends(each.record)
        ]
        owner = self._site.owner.record if self._site.owner and self._has_self and 0 not in given_up else None
        if owner and not changed and self._lending.stirs_root(owner, self._function):
            return replace(ties, changed=(0,), flags=ties.flags | _flags(changes_root=True))
        if not changed:
            return ties
        change, removed = borrowing.change_by(self._call.context, self._function, changed[0][1])
        # What a method removes from its receiver is no container that shrinks.
        if change == "shrinks" and self._function.kind != "function":
            losing = {each.position for each in self._arguments if self._call.contract[each.subject].loses}
            changed[1:] = [
                (at, record) for at, record in changed[1:] if at in losing or self._may_lose_items(at, record)
            ]
        hands_out = any(output.is_owned for output in self._outputs) or borrowing.has_smart_pointers(
            self._function.result
        )
        is_late = hands_out or (change == "touches" and bool(ties.borrowed))
        flags = ties.flags | _flags(changes_late=is_late, changes_deep=bool(removed) and self._lending.has_transients)
        if owner and changed[0][0] == 0:
            item = self._lending.record_in(self._function.parameters[-1].type) if stores else None
            is_by_key = change == "shrinks" and self._lending.is_by_key(owner, self._function)
            flags |= _flags(assigns=item is not None and self._lending.lends(item), by_key=is_by_key)
        return replace(ties, changed=tuple(at for at, _ in changed), change=change, removed=removed, flags=flags)

    def _may_lose_items(self, position: int, record: Record) -> bool:
        """For an argument of a method that removes. The node that is removed is no container that shrinks."""
        subject = next(each.subject for each in self._arguments if each.position == position)
        is_pointer = isinstance(unaliased(self._function.parameters[subject].type), Pointer)
        is_node = self._lending.has_destroyer(record) or self._lending.is_managed(record)
        return not (is_pointer and is_node)

    def traded(self) -> tuple[int, ...]:
        mutable = (each for each in self._arguments if each.holds in _INSTANCES and each.is_mutable)
        context, function = self._call.context, self._function
        found = [
            each.position for each in mutable if each.record and borrowing.may_trade(context, function, each.record)
        ]
        own = self._arguments[0].record if self._has_self and not self._is_constructor and self._arguments else None
        if own and not found:
            found = [0, *(each.position for each in self._arguments if each.is_moved and each.record is own)]
        return tuple(found) if len(found) > 1 else ()

    def calling_back(self, ties: Ties) -> Ties:
        """Notes that a callback may be given nodes of the receiver's containers."""
        owner = self._site.owner.record if self._site.owner and self._has_self and not self._is_constructor else None
        if owner is None:
            return ties
        given = (
            item for each in self._function.parameters for item in borrowing.lent_to(self._call.context, each.type)
        )
        lends_nodes = any(self._lending.holding(owner, item).storage == "removable" for item in given)
        return replace(ties, flags=ties.flags | _flags(lends_nodes=lends_nodes))

    def followed(self) -> tuple[int, ...]:
        """A struct that is passed with its pointers, and a receiver that is asked for one of its own."""
        result = self._lending.record_in(self._function.result) if pointee(self._function.result) else None

        def is_followed(argument: _Argument, record: Record) -> bool:
            targets = self._lending.pointer_fields(record)
            if argument.subject != f.RECEIVER:
                return any(field.access == "public" for field, _ in targets)
            return self._is_getter and not self._is_constructor and any(each is result for _, each in targets)

        instances = (each for each in self._arguments if each.holds in _INSTANCES)
        return tuple(each.position for each in instances if each.record and is_followed(each, each.record))

    def sharing(self, ties: Ties) -> Ties:
        moving = self._call.context.contracts.scene.moving
        if not moving.is_possible:
            return ties
        stores = isinstance(self._site.callee, x.Subscript) and self._site.callee.stores
        only_reads = self._is_constructor or self._is_twin or (self._is_checked and not stores)
        moved = tuple(
            each.position
            for each in self._arguments
            if each.holds in _INSTANCES
            and each.is_mutable
            and not (each.position == 0 and only_reads and self._site.owner)
            if moving.may_move(self._function, None if each.subject == f.RECEIVER else each.subject, stores=stores)
        )
        moved += tuple(each.position for each in self._arguments if each.is_moved)
        views = any(output.views_data for output in self._outputs)
        return replace(ties, moved=moved, flags=ties.flags | _flags(views=views))


def _stored_in_kept(retained: dict[int, f.Kept], positions: dict[f.Subject, int]) -> dict[int, int]:
    """What an argument that is itself kept stores, with that argument. Using it again lets go of what it stored."""
    keepers = {at: positions.get(kept.by) for at, kept in retained.items() if kept.by is not None}
    stored = ((at, by) for at, by in keepers.items() if retained[at].until_replaced)
    return {at: by for at, by in stored if by is not None and by in keepers and keepers[by] != at}


def _under_outermost(retained: dict[int, f.Kept], positions: dict[f.Subject, int]) -> dict[int, f.Kept]:
    """A call has one keeper. Where one keeps the struct that keeps the callback, it keeps both."""
    keepers = {kept.by for kept in retained.values() if kept.by is not None}
    for inner in keepers if len(keepers) == 2 else ():
        own = retained.get(positions.get(inner, -1))
        if own and own.by is not None and not own.until_replaced:
            return {at: own for at in retained if at != positions.get(own.by)}
    return retained


def _flags(**wanted: bool) -> frozenset[Flag]:
    return _FLAGS.intersection(compress(wanted, wanted.values()))


def _is_mutable(type_: Type) -> bool:
    plain = unaliased(type_)
    return isinstance(plain, Pointer | Reference) and not is_const(pointee(plain) or referent(plain))


def _is_instance(output: Output) -> bool:
    return output.borrows or output.is_instance
