"""Sample calls of an overload, and which overload a call reaches."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from treebind.diff.values import CONVERSION, Sample, cost, samples_of
from treebind.surface.index import Index
from treebind.surface.items import Overload, Parameter


class Call(Struct, frozen=True):
    positional: tuple[Sample, ...] = ()
    keywords: tuple[tuple[str, Sample], ...] = ()

    @property
    def samples(self) -> tuple[Sample, ...]:
        return (*self.positional, *(sample for _, sample in self.keywords))

    def __str__(self) -> str:
        named = (f"{name}={sample.text}" for name, sample in self.keywords)
        return ", ".join([*(sample.text for sample in self.positional), *named])


class Caller:
    """Makes calls that one overload takes."""

    def __init__(self, overload: Overload, index: Index) -> None:
        self.parameters = overload.parameters
        self.samples = {parameter.name: samples_of(parameter.type, index) for parameter in self.parameters}

    def call(
        self,
        *,
        through: Parameter | None = None,
        omit: Parameter | None = None,
        by_keyword: Parameter | None = None,
        values: Mapping[str, Sample] | None = None,
    ) -> Call:
        """Gives the required parameters and all up to `through`, by position until one is omitted or `by_keyword`."""
        last = self.parameters.index(through) if through else -1
        positional: list[Sample] = []
        keywords = []
        for position, parameter in enumerate(self.parameters):
            if parameter == omit or (parameter.default and position > last) or not self.samples[parameter.name]:
                continue
            sample = (values or {}).get(parameter.name) or self.samples[parameter.name][0]
            if len(positional) == position and parameter != by_keyword and parameter.kind != "keyword":
                positional.append(sample)
            elif parameter.kind != "positional":
                keywords.append((parameter.name, sample))
        return Call(tuple(positional), tuple(keywords))

    def with_each_value(self, parameter: Parameter) -> Iterator[Call]:
        return (self.call(through=parameter, values={parameter.name: s}) for s in self.samples[parameter.name])

    def omitting(self, parameter: Parameter) -> list[Call]:
        later = self.parameters[self.parameters.index(parameter) :]
        return [self.call(through=last, omit=parameter) for last in later]

    def every_call(self) -> list[Call]:
        calls = [self.call()]
        for parameter in self.parameters:
            calls += self.with_each_value(parameter)
        for parameter in self.parameters:
            calls += self.omitting(parameter) if parameter.default else []
            calls += [self.call(through=parameter, by_keyword=parameter)] if parameter.kind == "either" else []
        return list(dict.fromkeys(calls))


def call_cost(call: Call, overload: Overload, index: Index) -> list[int] | None:
    """The cost of each argument, or None if the overload refuses the call."""
    by_position = [parameter for parameter in overload.parameters if parameter.kind != "keyword"]
    if len(call.positional) > len(by_position):
        return None
    given = {parameter.name: sample for parameter, sample in zip(by_position, call.positional, strict=False)}
    names = {parameter.name for parameter in overload.parameters if parameter.kind != "positional"} - given.keys()
    if any(name not in names for name, _ in call.keywords):
        return None
    given.update(call.keywords)
    costs = []
    for parameter in overload.parameters:
        if parameter.name not in given and parameter.default:
            continue
        if parameter.name not in given or (step := cost(given[parameter.name], parameter.type, index)) is None:
            return None
        costs.append(step)
    return costs


def dispatch(call: Call, overloads: Sequence[Overload], index: Index) -> Overload | None:
    """As the module does: one that needs no conversion if there is any, then the best match from left to right."""
    costs = ((call_cost(call, overload, index), overload) for overload in overloads)
    matches = [(max(c, default=0) >= CONVERSION, c, len(o.parameters), o) for c, o in costs if c is not None]
    return min(matches, key=lambda match: match[:3])[3] if matches else None
