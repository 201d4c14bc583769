"""A header's functions, with the names that their results have."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from warpproof.core.errors import UsageError
from warpproof.core.options import CompileOptions
from warpproof.frontends.cpp.declarations import Declarations, Function, read_declarations
from warpproof.frontends.cpp.sources import read_text


@dataclass(frozen=True)
class Listing:
    functions: tuple[Function, ...]  # one with no `call` is passed over, for its `reason`
    gaps: tuple[tuple[int, int, str], ...]  # as in `Declarations`
    inclusions: tuple[tuple[str, str], ...]
    missing: dict[str, str]  # the instances that the header does not have, and why


def _without_arguments(name: str) -> str:
    """The name of a template, from that of an instance."""
    while (shorter := re.sub(r"<[^<>]*>", "", name)) != name:
        name = shorter
    return "".join(name.split()).removeprefix("::")


def _qualified(instance: str, templates: Sequence[Function]) -> str:
    """With its namespaces, if they were left out and one template has that name."""
    wanted = _without_arguments(instance)
    names = {_without_arguments(each.scope) + each.name.rpartition("::")[2] for each in templates}
    names |= {name.rpartition("::")[0] for name in names}  # a class template is known by its members
    scopes = [name.removesuffix(wanted) for name in names if name.endswith(f"::{wanted}")]
    return scopes[0] + instance if len(scopes) == 1 else instance


def _own_arguments(function: Function) -> str:
    """Its template arguments, without those of its class."""
    if function.call and function.call.kind == "constructor":
        return ""
    callee = function.call.callee if function.call else function.instance
    found = re.search(rf"(?:^|::){re.escape(function.name.rpartition('::')[2])}\s*<(.*)>$", callee)
    return found[1].strip() if found else ""


def qualified_name(function: Function) -> str:
    """What its overloads share."""
    arguments = _own_arguments(function)
    return (
        function.scope + function.name.rpartition("::")[2] + f"<{arguments}>" * bool(arguments or function.is_template)
    )


def result_names(functions: Sequence[Function]) -> list[str]:
    """Each function's own name. An instance adds its arguments, and an overload what tells it apart."""

    def labels(function: Function) -> list[str]:
        owner = re.search(r"<.*>(?=::$)", function.scope)
        arguments = ", ".join(filter(None, [owner and owner[0][1:-1].strip(), _own_arguments(function)]))
        types = f"({function.parameter_types}){' const' * function.is_const}"
        overload = (
            f"{arguments} {types}".strip() if arguments or function.is_const else function.parameter_types or "void"
        )
        return [arguments, overload, f"{function.scope}{overload}", f"{function.scope}{overload}, line {function.line}"]

    def named(function: Function, detail: int) -> str:
        label = labels(function)[detail]
        return f"{function.name}[{label}]" if label else function.name

    details = [0] * len(functions)
    for _ in range(3):
        names = list(map(named, functions, details))
        counts = Counter(names)
        details = [detail + (counts[name] > 1) for name, detail in zip(names, details, strict=True)]
    names = list(map(named, functions, details))
    return [f"{name[:-1]} #{place}]" if name in names[:place] else name for place, name in enumerate(names)]


def _definition(function: Function) -> tuple[str, int, str]:
    """What an instance shares with its template. A macro may put many functions on one line."""
    return function.file, function.line, re.sub(r"\boperator .*", "operator", function.name)


def refuse_missing_instances(listings: Sequence[Listing]) -> None:
    """Those that no version has."""
    for instance, why in listings[0].missing.items():
        if all(instance in each.missing for each in listings):
            raise UsageError(f"--instantiate {instance}: {why}")


def list_functions(header: Path, instances: Sequence[str], options: CompileOptions) -> Listing:
    """Those that the header itself defines, and these instances of templates. Raises `UsageError`."""
    if header.is_dir():
        raise UsageError(f"{header}: a folder; name one header")
    read_text(header)  # refuses what is missing, or is no text

    def read(wanted: Sequence[str]) -> Declarations:
        return read_declarations(header, wanted, options)

    instances = [" ".join(each.split()) for each in dict.fromkeys(instances)]
    found = read(instances)
    made = {each.instance for each in found.functions}
    templates = [each for each in found.functions if each.is_template]
    qualified = [each if each in made else _qualified(each, templates) for each in instances]
    if qualified != instances:
        found = read(qualified)
        made = {each.instance for each in found.functions}
    instantiated = {_definition(each) for each in found.functions if each.instance}
    functions = [each for each in found.functions if each.instance or _definition(each) not in instantiated]
    missing = {
        given: found.why_no_instance(place)
        for place, (given, written) in enumerate(zip(instances, qualified, strict=True))
        if written not in made
    }
    return Listing(tuple(functions), tuple(dict.fromkeys(found.gaps(header))), found.inclusions, missing)
