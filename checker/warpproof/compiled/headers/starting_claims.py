"""Claims to start from: one for each function that `audit` ran, which assumes the domain that it found."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from warpproof.compiled.headers.audit import Audit
from warpproof.compiled.headers.requests import Request
from warpproof.core.errors import UsageError
from warpproof.core.options import CompileOptions
from warpproof.core.results import Result, Verdict
from warpproof.frontends.cpp.declarations import Call, Value

_SUFFIXES = (".cu", ".hip", ".cpp")
_OBJECT = "object"


def refuse_bad_destination(path: Path) -> None:
    if path.suffix not in _SUFFIXES:
        raise UsageError(f"--emit {path}: claims go in a {', '.join(_SUFFIXES[:-1])} or {_SUFFIXES[-1]} file")
    if os.path.lexists(path):
        raise UsageError(f"--emit {path}: it exists, and may hold your claims; name a new file")
    if not path.parent.is_dir():
        raise UsageError(f"--emit {path}: there is no folder {path.parent}")


def _name(value: Value) -> str:
    return _OBJECT if value.name == "this" else value.name


def _type(value: Value) -> str:
    return f"wp::detail::Same<{value.type}>" if "[" in value.type else value.type


def _parameters(call: Call, lanes: int) -> Iterator[tuple[str, str]]:
    """How the claim declares each, and the line that makes the argument of it, if any."""
    for value in call.parameters:
        name, kind, const = _name(value), _type(value), "const " * value.is_const
        if value.passing == "pointer":
            yield f"{const}{kind}* {name}", ""
        elif "[" in value.type:
            yield f"{const}{kind}* {name}_array", f"auto& {name} = {name}_array[{'threadIdx.x' if lanes > 1 else 0}];"
        elif lanes > 1:
            yield f"const {kind}* {name}_by_lane", f"{const}{kind} {name} = {name}_by_lane[threadIdx.x];"
        else:
            yield f"{const}{kind} {name}", ""


def _call(call: Call) -> str:
    names = list(map(_name, call.parameters))
    if call.kind == "member":
        member = call.callee.removeprefix(f"{call.parameters[0].type}::")
        return f"{names[0]}.{member}({', '.join(names[1:])})"
    callee = call.result.type if call.kind == "constructor" and call.result else call.callee
    return f"{'::' * (callee in names)}{callee}({', '.join(names)})"


def _comment(result: Result) -> str:
    if result.counterexample is None:
        return "No input makes it fail." if result else f"The audit left it {result.verdict}: {result.message}"
    failure = result.counterexample.message or "an assertion fails"
    if result.domain is None:
        return f"Assume what its callers keep to. For some inputs, {failure}"
    return f"{'Outside' if result.domain.exact else 'For some inputs outside'} the assumption, {failure}"


def _claim(name: str, call: Call, lanes: int, result: Result) -> str:
    parameters = list(_parameters(call, lanes))
    head = [name, *[str(lanes)] * (lanes > 1), *(declared for declared, _ in parameters)]
    lines = [line for _, line in parameters if line]
    if result.domain is not None:
        lines.append(f"WP_ASSUME({result.domain.condition.replace('this->', f'{_OBJECT}.')});")
    kept = "result" + "_" * any(each.name == "result" for each in call.parameters)
    lines.append(f"[[maybe_unused]] const auto {kept} = {_call(call)};" if call.result else f"{_call(call)};")
    lines.append(f"WP_ASSERT(true);  // Say here what must hold{f' of the {kept}' * bool(call.result)}.")
    comment = " ".join(_comment(result).split()).rstrip(".\\")
    body = "".join(f"  {line}\n" for line in lines)
    return f"// {comment}.\nWP_CLAIM{'_THREADS' * (lanes > 1)}({', '.join(head)}) {{\n{body}}}\n"


def write_claims(path: Path, request: Request, options: CompileOptions, results: Sequence[Result]) -> None:
    """For the results of one architecture. Raises `UsageError`."""
    audit, names = Audit(request, options), set[str]()
    header, by_name = audit.header, {each.name: each for each in results if each.arch == options.arch}
    command = shlex.join(["warpproof", "prove", str(path), *header.options.arguments()])
    included = header.path if header.path.is_absolute() else os.path.relpath(header.path, path.parent)
    parts = [f'// Prove with: {command}\n#include <warpproof.cuh>\n\n#include "{included}"\n']
    for number, (title, function) in enumerate(audit.functions.items()):
        result = by_name.get(title)
        if result is None or function.call is None or result.verdict is Verdict.SKIPPED:
            continue
        name = re.sub(r"\W+", "_", title, flags=re.ASCII).strip("_") + "_is_defined"
        name += f"_{number}" * (name in names)
        names.add(name)
        parts.append(_claim(name, function.call, header.lanes if header.needs(number).warp else 1, result))
    try:
        with path.open("x", encoding="utf-8", errors="surrogateescape") as file:
            file.write("\n".join(parts))
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
