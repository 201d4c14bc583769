"""The kernels that call a header's functions on any arguments, and hand back all that they give."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar

from warpproof.frontends.cpp import INCLUDE_DIR
from warpproof.frontends.cpp.declarations import Call, Field, Value
from warpproof.frontends.cpp.errors import CompileError

Unit = TypeVar("Unit")
# A compiler looks for headers beside the source first, and this place has none of the user's.
UNIT = str(INCLUDE_DIR / "callers.cu")
_NUMBER_IN_A_LOG = re.compile(r"\bwp_caller_(\d+)")


class Slot(NamedTuple):
    """A number that goes into a call or comes out of it; or a pointer that goes in."""

    name: str  # as a result shows it, such as "tile.row"
    value: Value
    field: Field | None  # None for a pointer


def _named(value: Value, field: Field | None) -> str:
    path = field.path if field else ""
    return f"this->{path[1:]}" if value.name == "this" and path.startswith(".") else value.name + path


def inputs(call: Call) -> list[Slot]:
    """One for each of the kernel's parameters. A reference is an input even if it is mutable."""
    return [
        Slot(_named(value, field), value, field)
        for value in call.parameters
        for field in ([None] if value.passing == "pointer" else value.fields)
    ]


def outputs(call: Call) -> list[Slot]:
    """One for each value that the kernel hands back: the result, and then each reference, which may be const."""
    values = [*filter(None, [call.result]), *(each for each in call.parameters if each.passing == "reference")]
    return [Slot(_named(value, field), value, field) for value in values for field in value.fields]


def claim_name(number: int, *, warp: bool) -> str:
    return f"wp_caller_{number}{'_in_a_warp' * warp}"


def _type(value: Value) -> str:
    """With every qualifier, or the call might go to another overload."""
    is_volatile = value.is_volatile and value.passing != "value"
    return f"{'const ' * value.is_const}{'volatile ' * is_volatile}wp::detail::Same<{value.type}>"


def _field(field: Field, whole: str) -> str:
    return f"wp::detail::field<{field.type}, {field.offset}>({whole})"


def _argument(value: Value, place: int) -> str:
    if value.passing == "pointer":
        return f"wp_argument{place}"
    is_lvalue = value.passing == "reference" and not value.is_rvalue
    return f"static_cast<{_type(value)}{'&' if is_lvalue else '&&'}>(wp_argument{place}.value())"


def _call_expression(call: Call) -> str:
    arguments = [_argument(value, place) for place, value in enumerate(call.parameters)]
    if call.kind == "member":
        return f"{arguments[0]}.{call.callee}({', '.join(arguments[1:])})"
    callee = f"wp::detail::Same<{call.result.type}>" if call.kind == "constructor" and call.result else call.callee
    return f"{callee}({', '.join(arguments)})"


def _type_checks(call: Call) -> Iterator[str]:
    """The types are libclang's, and the compiler may take another branch of an #if."""
    if call.kind != "constructor" and not call.is_friend:
        owner = f" wp::detail::Same<{call.parameters[0].type}>::" if call.kind == "member" else ""
        yield f"static_assert(sizeof(static_cast<wp::detail::Same<{call.type}>{owner}*>(&{call.callee})) > 0);"
    for value in filter(None, [*call.parameters, call.result]):
        if value.size:
            yield f'static_assert(sizeof({value.type}) == {value.size}, "libclang gives this type another size");'


def _kernel(call: Call, name: str, lanes: int) -> str:
    formal, lines = [], []
    if lanes > 1:
        lines.append(f"const unsigned wp_lane = wp::detail::lane<{lanes}>();")
    for place, value in enumerate(call.parameters):
        if value.passing == "pointer":
            formal.append(f"{_type(value)}* wp_argument{place}")
            continue
        lines.append(f"wp::detail::Room<{value.type}> wp_argument{place};")
        for field in value.fields:
            # A compiler may take a kernel's parameters to be the same in every thread, so lanes come in arrays.
            given = f"wp_input{len(formal)}"
            formal.append(f"{field.type}{' const*' * (lanes > 1)} {given}")
            lines.append(f"{_field(field, f'wp_argument{place}')} = {given}{'[wp_lane]' * (lanes > 1)};")
    lines.append(f"{'const auto& wp_result = ' * (call.result is not None)}{_call_expression(call)};")
    for _, value, shown in outputs(call):
        whole = "wp_result" if value is call.result else f"wp_argument{_place_of(value, call)}"
        lines += [f"wp::detail::show({_field(shown, whole)});"] if shown else []
    lines.append('asm volatile("// warpproof.results 0;");')
    return f"WP_CLAIM_THREADS({name}, {lanes}, {', '.join(formal)}) {{ {' '.join(lines)} }}\n"


def _place_of(value: Value, call: Call) -> int:
    return next(place for place, each in enumerate(call.parameters) if each is value)


def source(header: Path, calls: Mapping[int, Call], lanes: int) -> str:
    """Two claims for each call: in one thread, and in a warp. Each seems to be in a file named after it."""
    parts = [f'#include "{header.resolve()}"\n#include <wp_function.cuh>\n']
    for number, call in calls.items():
        parts += [f'#line 1 "{claim_name(number, warp=False)}"\n', " ".join(_type_checks(call)), "\n"]
        parts += [_kernel(call, claim_name(number, warp=count > 1), count) for count in sorted({1, lanes})]
    return "".join(parts)


def _complaints(log: str) -> dict[int, str]:
    """The first error that the compiler lays at the door of each caller."""
    found: dict[int, str] = {}
    for report in re.split(r"(?m)^(?=\S.*?: (?:catastrophic )?(?:error|warning|remark|fatal error)\b)", log):
        if said := re.match(r".*?error[^:\n]*: (.*)", report):
            found = dict.fromkeys(map(int, _NUMBER_IN_A_LOG.findall(report)), said[1].strip()) | found
    return found


def _reason(complaint: str) -> str:
    if "calling a __host__ function" in complaint:
        return "it is host code, which nvcc does not compile for the device; pass --arch host"
    return f"a call of it does not compile: {complaint}"


def compile_callers(
    header: Path, calls: Mapping[int, Call], lanes: int, load: Callable[[str, str], Unit]
) -> tuple[Unit, dict[int, str]]:
    """A unit with the callers that compile, and why each of the others does not. `load` takes a source and its name.

    Raises `UsageError` if the header itself does not compile.
    """
    refused: dict[int, str] = {}
    while True:
        kept = {number: call for number, call in calls.items() if number not in refused}
        try:
            return load(source(header, kept, lanes), UNIT), refused
        except CompileError as error:
            blamed = {number: said for number, said in _complaints(error.log).items() if number in kept}
            if not blamed:
                raise CompileError(str(header), error.log, error.hint) from None
            refused |= {number: _reason(said) for number, said in blamed.items()}
