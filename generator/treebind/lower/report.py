"""Records what became of each declaration."""

from collections.abc import Iterable, Iterator

from treebind.contracts.contract import Claim
from treebind.contracts.merge import facet_of
from treebind.contracts.notation import Notation
from treebind.contracts.table import Contracts
from treebind.contracts.wording import predicate, subject_words
from treebind.lower.namespaces import Path
from treebind.lower.skip import Skip
from treebind.model.declarations import (
    Alias,
    Declared,
    Enum,
    Enumerator,
    Function,
    Macro,
    Record,
    Unreadable,
    Using,
    Variable,
)
from treebind.model.spelling import spell
from treebind.surface.items import Finding, Origin, Outcome

_KINDS = {Record: "class", Enum: "enum", Enumerator: "enumerator", Alias: "alias", Using: "using"}


def origin(declaration: Declared) -> Origin:
    return Origin(declaration.name, declaration.location, _signature(declaration))


def public_parts(declaration: Declared) -> Iterator[Declared]:
    """A declaration and everything public inside it."""
    if not (isinstance(declaration, Enum | Record) and declaration.unnamed):
        yield declaration
    if isinstance(declaration, Enum):
        yield from declaration.enumerators
    elif isinstance(declaration, Record):
        for member in declaration.members:
            if member.access == "public" or isinstance(member, Unreadable):
                yield from public_parts(member)


class Report:
    """Holds one outcome for each declaration of the inputs. Once anything serves a declaration, it counts as bound."""

    def __init__(self, inputs: Iterable[str], contracts: Contracts) -> None:
        self._contracts = contracts
        self._inputs = frozenset(inputs)
        self._outcomes: dict[tuple[object, ...], Outcome] = {}

    def bound(self, declaration: Declared, path: Path, guesses: Iterable[str] = (), *, is_owned: bool = False) -> None:
        key = _key(declaration)
        if key not in self._outcomes or self._outcomes[key].python is None:
            self._put(key, declaration, ".".join(path), None, guesses, is_owned=is_owned)

    def skipped(self, declaration: Declared, skip: Skip) -> None:
        """Also skips what is inside it."""
        for part in public_parts(declaration):
            # A member may be valid in one instance and not in another, and then both are reported.
            key = (*_key(part), *[skip.detail] * (skip.reason == "invalid-instance"))
            earlier = self._outcomes.get(key)
            # A hidden declaration is met again if a using-declaration or an alias brings it out.
            if earlier is None or earlier.reason == "hidden-namespace":
                self._put(key, part, None, skip, (), declaration.name)

    def _put(
        self,
        key: tuple[object, ...],
        item: Declared,
        python: str | None,
        skip: Skip | None,
        guesses: Iterable[str],
        cause: str = "",
        *,
        is_owned: bool = False,
    ) -> None:
        if item.location.file not in self._inputs or (item.access != "public" and not isinstance(item, Unreadable)):
            return
        self._outcomes[key] = Outcome(
            name=item.name,
            kind=_kind(item),
            location=item.location,
            signature=_signature(item),
            python=python,
            reason=skip.reason if skip else "",
            detail=skip.detail if skip else "",
            fix=skip.fix(cause) if skip else "",
            guesses=(*item.guesses, *dict.fromkeys(guesses)),
            contract=tuple(_findings(item, self._contracts)) if isinstance(item, Function) else (),
            owned=is_owned,
            intended=bool(skip and skip.intended),
        )

    @property
    def outcomes(self) -> tuple[Outcome, ...]:
        return tuple(sorted(self._outcomes.values(), key=lambda outcome: (outcome.location, outcome.name)))


def _kind(item: Declared) -> str:
    if isinstance(item, Macro) or (isinstance(item, Function) and item.macro):
        return "macro"
    return item.kind if isinstance(item, Function | Variable) else _KINDS.get(type(item), "unreadable")


def _findings(function: Function, contracts: Contracts) -> Iterator[Finding]:
    contract = contracts.settled(function)
    if contract is None or not contract.subjects:
        return
    notation = Notation.of(function)
    in_order = sorted(contract.subjects.items(), key=lambda pair: (pair[0] < 0, abs(pair[0])))
    claims = [Claim(subject, fact.value, fact.evidence) for subject, facets in in_order for _, fact in facets.known()]
    for position, claim in enumerate((*claims, *(conflict.loser for conflict in contract.conflicts))):
        yield Finding(
            of=notation.name(claim.subject),
            facet=facet_of(claim.value),
            says=f"{subject_words(notation, claim.subject)} {predicate(notation, claim.value)}",
            evidence=claim.evidence.strength.name.lower(),
            why=claim.evidence.why,
            place=claim.evidence.place,
            overruled=position >= len(claims),
        )


def _signature(declaration: Declared) -> str:
    if not isinstance(declaration, Function):
        return ""
    parameters = ", ".join([spell(parameter.type) for parameter in declaration.parameters])
    return f"({parameters}){' const' * declaration.const} {declaration.ref_qualifier}".rstrip()


def _key(declaration: Declared) -> tuple[object, ...]:
    """One macro use can declare several overloads at one location."""
    overload = (
        (*(p.type for p in declaration.parameters), declaration.const, declaration.ref_qualifier)
        if isinstance(declaration, Function)
        else ()
    )
    return type(declaration), declaration.name, declaration.location, overload
