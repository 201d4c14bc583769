"""Which function of one version is which of the other, and which of their numbers correspond."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from warpproof.compiled.headers import callers
from warpproof.compiled.headers.listing import qualified_name
from warpproof.core.errors import Unsupported
from warpproof.frontends.cpp.declarations import Call, Field, Function, Value

Pair = tuple[Function | None, Function | None]  # the old and the new


def pair_functions(old: Sequence[Function], new: Sequence[Function]) -> list[Pair]:
    """Overloads go by their parameters' types. One that is left over on each side is taken to have changed them."""
    partners: dict[int, int] = {}

    def pair_by(key: Callable[[Function], Hashable], *, in_order: bool) -> None:
        places: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, (functions, taken) in enumerate([(old, set(partners.values())), (new, set(partners))]):
            for place, function in enumerate(functions):
                places[key(function)][side].extend([] if place in taken else [place])
        for olds, news in places.values():
            if in_order or len(olds) == len(news) == 1:
                partners.update(zip(news, olds, strict=False))

    pair_by(lambda each: (qualified_name(each), each.parameter_types, each.is_const), in_order=True)
    pair_by(lambda each: (qualified_name(each), each.is_const, each.parameter_types.count(",")), in_order=False)
    pair_by(qualified_name, in_order=False)
    kept = [(old[partners[place]] if place in partners else None, each) for place, each in enumerate(new)]
    return [*kept, *((each, None) for place, each in enumerate(old) if place not in partners.values())]


def _with_defaults_left_out(call: Call) -> dict[int, Call]:
    calls = {len(call.parameters): call}
    while call.parameters and call.parameters[-1].has_default:
        call = replace(call, parameters=call.parameters[:-1])
        calls[len(call.parameters)] = call
    return calls


def pair_calls(old: Call, new: Call) -> list[tuple[Call, Call]]:
    """One for each number of arguments that both take, the greatest first, since a default may have changed."""
    olds, news = _with_defaults_left_out(old), _with_defaults_left_out(new)
    if len(old.parameters) not in news or old.kind != new.kind:
        raise Unsupported(f"its parameters changed, from {old.type} to {new.type}")
    return [(olds[count], news[count]) for count in olds if count in news]


class Correspondence(NamedTuple):
    inputs: list[int]  # for each input of the old call, the place of the new call's
    outputs: list[tuple[int, int]]  # the places of each output that is compared, in the old call and the new

    def is_identity(self) -> bool:
        return self.inputs == sorted(self.inputs) and all(old == new for old, new in self.outputs)


def _number(field: Field) -> tuple[str, int, str]:
    return field.type.replace("long long", "long").removeprefix("signed "), field.padding, field.classes


def _class_of(value: Value) -> str:
    """Empty for a number. Namespaces are left out, since a library's may hold its version."""
    is_number = [each.form != "word" and not each.path for each in value.fields] == [True]
    is_array = "[" in value.type and "<" not in value.type
    return "" if is_number or is_array else re.sub(r"\w+::", "", value.type)


def _fields(old: Value, new: Value) -> list[Field]:
    """The new field for each old one: that of its name; or that at its place, if the name is gone."""
    by_path, old_paths = {each.path: each for each in new.fields}, {each.path for each in old.fields}
    changed = Unsupported(f"the type of {new.name} changed, from {old.type} to {new.type}")
    if old.type == new.type:
        changed = Unsupported(f"the fields of {new.type} changed")
    # A class may say in its type alone what its bits mean, as an fp8 format does, or what its value is.
    if len(old.fields) != len(new.fields) or _class_of(old) != _class_of(new):
        raise changed
    fields = []
    for was, at_its_place in zip(old.fields, new.fields, strict=True):
        field = by_path.get(was.path, at_its_place)
        if _number(field) != _number(was) or (field.path != was.path and field.path in old_paths):
            raise changed
        fields.append(field)
    return fields


def _refuse_other_passing(old: Value, new: Value) -> None:
    def way(value: Value) -> str:
        return "value" if value.passing == "reference" and (value.is_const or value.is_rvalue) else value.passing

    if old.passing != new.passing and way(old) != way(new):
        raise Unsupported(f"{new.name} was passed by {old.passing}, and is now passed by {new.passing}")
    moved = [a for a, b in zip(old.fields, _fields(old, new), strict=True) if a.offset != b.offset]
    if old.passing == "pointer" and (moved or old.size != new.size):
        raise Unsupported(f"the layout of what {new.name} points to changed")


def _values(old: Call, new: Call) -> Iterator[tuple[Value, Value]]:
    for was, now in zip(old.parameters, new.parameters, strict=True):
        _refuse_other_passing(was, now)
        yield was, now
    if old.result and new.result:
        yield old.result, new.result
    elif old.result or new.result:
        raise Unsupported(f"only the {'old' if old.result else 'new'} version returns a value")


def correspondence(old: Call, new: Call) -> Correspondence:
    """Raises `Unsupported` if a call of one is no call of the other."""

    def place(slots: Sequence[callers.Slot], value: Value, field: Field | None) -> int | None:
        return next((i for i, each in enumerate(slots) if each.value is value and each.field is field), None)

    inputs, outputs = [], []
    new_inputs, old_outputs, new_outputs = callers.inputs(new), callers.outputs(old), callers.outputs(new)
    for was, now in _values(old, new):
        fields = [(None, None)] if was.passing == "pointer" else zip(was.fields, _fields(was, now), strict=True)
        for before, after in fields:
            if (taken := place(new_inputs, now, after)) is not None:
                inputs.append(taken)
            first, second = place(old_outputs, was, before), place(new_outputs, now, after)
            if first is not None and second is not None:
                outputs.append((first, second))
    return Correspondence(inputs, sorted(outputs))
