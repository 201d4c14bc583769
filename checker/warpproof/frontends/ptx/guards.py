"""Checks for faults that the source has and its PTX does not show. They go into the unoptimised build."""

import re
from collections.abc import Iterable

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


def lines_of(function: Function, quoter: Quoter) -> range:
    """The lines of its file that define a function."""
    start = function.start
    if start is None:
        return range(0)
    definition = quoter.source(start.file).definition(start.line) or ""
    last_with_code = max(place.line for place in function.places.values() if place.file == start.file)
    return range(start.line, max(start.line + definition.count("\n"), last_with_code) + 1)


def _contains(function: Function, place: Place, quoter: Quoter) -> bool:
    start = function.start
    is_after_start = start is not None and start.file == place.file and start.line <= place.line
    return place in function.places.values() or (is_after_start and place.line in lines_of(function, quoter))


def guard_warnings(listing: Listing, warnings: Iterable[Diagnostic], quoter: Quoter) -> set[str]:
    """Makes it unsupported to reach a line whose meaning the compiler made up. Gives the functions concerned."""
    concerned = set()
    for warning in (each for each in warnings if each.number in BEARING_ON_A_VERDICT):
        place = place_of(warning.file, warning.line)
        guard = Guard("unsupported", f"the compiler warns, and may then compute anything: {warning.message}")
        for function in listing.functions.values():
            if not _contains(function, place, quoter):
                continue
            concerned.add(function.name)
            indices = [index + 1 for index, each in function.places.items() if each == place]
            # A line without code was folded away, or else is dead, as a template's shift by its type's width often is.
            if not indices and warning.number not in _UNDEFINED_ARITHMETIC:
                indices = [function.entry]
            for index in indices if warning.number not in _MISSING_RETURN else ():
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
