"""Checks for faults that the source has and its PTX does not show. They go into the unoptimised build."""

import re
from collections.abc import Iterable, Iterator

from warpproof.frontends.cpp.sources import Quoter
from warpproof.frontends.ptx.diagnostics import Diagnostic, is_the_users
from warpproof.frontends.ptx.listing import NAME, Function, Guard, Listing, Place, place_of

# After these warnings the compiler puts in a value of its own choosing, even with -G.
_USED_BEFORE_SET = 549
_RETURNS_A_LOCAL = (836, 1056)
_UNDEFINED_ARITHMETIC = (39, 62, 63, 179)  # a constant divisor of zero, or a constant shift out of range
# After these the result is an unset register, which the executor takes as arbitrary unless inlining has folded it.
_MISSING_RETURN = (117, 940)
BEARING_ON_A_VERDICT = (_USED_BEFORE_SET, *_RETURNS_A_LOCAL, *_UNDEFINED_ARITHMETIC, *_MISSING_RETURN)

_SHUFFLE = re.compile(r"\d__shfl(_up|_down|_xor)?_sync\w*i$")
_BAD_WIDTH = Guard("undefined", "a shuffle's width is not a power of two from 1 to 32")


def is_library(function: Function) -> bool:
    return function.start is None or not is_the_users(function.start.file)


def code_of(function: Function, quoter: Quoter) -> dict[int, str]:
    """The lines that define a function, by their numbers in its file."""
    start = function.start
    if start is None:
        return {}
    source = quoter.source(start.file)
    last_with_code = max(place.line for place in function.places.values() if place.file == start.file)
    last = max(start.line + (source.definition(start.line) or "").count("\n"), last_with_code)
    return dict(enumerate(source.code[start.line - 1 : last], start.line))


def _contains(function: Function, place: Place, quoter: Quoter) -> bool:
    start = function.start
    is_after_start = start is not None and start.file == place.file and start.line <= place.line
    return place in function.places.values() or (is_after_start and place.line in code_of(function, quoter))


def _lines_to_guard(function: Function, place: Place, warning: Diagnostic, quoter: Quoter) -> Iterator[int]:
    """Indices into the function's PTX."""
    if warning.number in _MISSING_RETURN:
        return
    lines = {place.line}
    if warning.number == _USED_BEFORE_SET:  # the compiler warns only of the first such use
        variable = re.escape(warning.message.split('"')[1])
        code = code_of(function, quoter)
        lines |= {line for line in code if line > place.line and re.search(rf"\b{variable}\b", code[line])}
    for line in lines:
        indices = [index + 1 for index, each in function.places.items() if each == (place.file, line)]
        # A line without code was folded away; or it is dead, as a template's shift by its type's width often is.
        yield from indices if indices or warning.number in _UNDEFINED_ARITHMETIC else [function.entry]


def guard_warnings(listing: Listing, warnings: Iterable[Diagnostic], quoter: Quoter) -> set[str]:
    """Makes it unsupported to reach a line whose meaning the compiler made up. Gives the functions concerned."""
    concerned = set()
    for warning in (each for each in warnings if each.number in BEARING_ON_A_VERDICT):
        place = place_of(warning.file, warning.line)
        guard = Guard("unsupported", f"the compiler warns, and may then compute anything: {warning.message}")
        for function in listing.functions.values():
            if _contains(function, place, quoter):
                concerned.add(function.name)
                for index in set(_lines_to_guard(function, place, warning, quoter)):
                    function.insert(index, listing.guard(guard))
    return concerned


def guard_shuffle_widths(listing: Listing) -> None:
    """CUDA leaves other widths undefined, but turns them into an operand for which PTX defines the result."""
    for name, function in listing.functions.items():
        if _SHUFFLE.search(name) and is_library(function):
            width = NAME.findall(function.head)[-1]  # the last parameter
            test = (
                f"ld.param.u32 %wp_r, [{width}]; setp.gt.u32 %wp_q, %wp_r, 32;"
                " popc.b32 %wp_r, %wp_r; setp.ne.or.u32 %wp_p, %wp_r, 1, %wp_q;"
            )
            function.insert(function.entry, listing.guard(_BAD_WIDTH, test))
