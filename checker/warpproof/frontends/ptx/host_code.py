"""Host functions that a claim calls, such as a divider's constructor.

They are compiled for the device, since that gives PTX. Guards then make a claim unsupported wherever the host could do
something else: in those functions, and in a copy of each function that they call.
"""

import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace

from warpproof.core.obligation import HOST_DIFFERS
from warpproof.frontends.cpp.headers import Headers
from warpproof.frontends.cpp.sources import Quoter
from warpproof.frontends.ptx.guards import code_of, is_library
from warpproof.frontends.ptx.listing import NAME, Function, Guard, Listing

DEPENDS_ON_THE_SIDE = r"__CUDA_ARCH|\bNV_(IF|DISPATCH)_\w*TARGET"
_COPY = "$host"
_LONG_DOUBLE = r"\blong\s+double\b|(\.\d*|\d[eE][-+]?\d+)[lL]\b"
_ITS_ALIAS = rb"\b(?:using|define)\s+(\w+)[\s=]+long\s+double\b|\btypedef\s+long\s+double\s+(\w+)"
_ROUNDS_TO_AN_INTEGER = re.compile(r"(?:^|\d|__nv_)ll?(?:rint|round)f?(?:$|[EIfd])")
_INSTRUCTION = re.compile(r"\s*([a-z][\w.]*)\s+([^;]*);")
_INEXACT_MATH = re.compile(
    r"(?:^|\d|__nv_)(?:a?(?:sin|cos|tan)h?|atan2|sincos|(?:sin|cos)pi|exp(?:2|10|m1)?|log(?:2|10|1p)?|pow|r?cbrt|rsqrt"
    r"|r?hypot|erfc?|[lt]gamma|[jy][01n])f?(?:$|[EIfdi])"
)
_NUMBERED = re.compile(r"//.*|\$L__[a-zA-Z_]+\d+|__local_depot\d+|(?<=\$str)\$\d+|__unnamed_\d+")
_OF_THIS_UNIT = re.compile(r"(?<=N)(\d+)(?=_INTERNAL_|_GLOBAL__N_)")  # in a symbol, the length of a made-up namespace


def _differs(what: str) -> Guard:
    return Guard("unsupported", f"{HOST_DIFFERS} {what}")


_OTHER_BRANCH = _differs("depends on __CUDA_ARCH__ here, so the host runs other code")
_SHIFT = _differs("shifts by its operand's width or more, which gives another result on the host")
_DIVISION = _differs("divides by zero or overflows in a division, which traps on the host")
_CONVERSION = _differs("converts a float that its integer type cannot hold, which gives another result on the host")
_ZERO_SCANNED = _differs("counts the leading or trailing zeros of 0, which is undefined on the host")
_FAST_MATH = _differs("uses fast math, which the host does not")
_MATH_LIBRARY = _differs("calls a math function whose last bits differ on the host")
_INDIRECT = _differs("calls a function through a pointer")
_NARROWED = _differs("uses long double, which is wider on the host")
# What these guard against is undefined in C++. Where none of the others is reached, the host runs the device's code.
UNDEFINED_ON_THE_HOST = tuple(guard.message for guard in (_SHIFT, _DIVISION, _CONVERSION, _ZERO_SCANNED))


def _float(kind: str, value: int) -> str:
    return f"0f{struct.pack('>f', value).hex()}" if kind == "f32" else f"0d{struct.pack('>d', value).hex()}"


def _wide_shift_counts(lines: Sequence[str]) -> dict[str, str | None]:
    """The compiler makes a 128-bit shift of 64-bit ones that rely on the device's clamping.

    Maps the register of each such shift's count to itself, and those derived from it to None.
    """
    counts: dict[str, str | None] = {}
    for block in re.split(r"\bbra\b|\.loc\b", "\n".join(lines)):
        for count in re.findall(r"setp\.(?:ge\.s32\s+%\w+, (%\w+), 64|gt\.s32\s+%\w+, (%\w+), 63);", block):
            register = "".join(count)
            derived = re.findall(rf"(?:sub|add)\.s32\s+(%\w+), (?:%?\w+, {register}|{register}, -?64);", block)
            if len(derived) >= 2 and "selp.b64" in block:
                counts |= {register: register} | dict.fromkeys(derived)
    return counts


def _instruction_guard(opcode: str, operands: list[str], wide: dict[str, str | None]) -> tuple[Guard, str] | None:
    """The guard for an instruction, if it needs one, and the test that fails it."""
    name, *parts = opcode.split(".")
    if {"ftz", "approx", "full"} & set(parts):
        return _FAST_MATH, ""
    if name in ("shl", "shr"):
        count = operands[2]
        width = 128 if count in wide else max(int(parts[-1][1:]), 32)  # C++ widens a narrower operand to int
        is_safe = wide.get(count, count) is None or (count.isdigit() and int(count) < width)
        return None if is_safe else (_SHIFT, f"setp.ge.u32 %wp_p, {count}, {width};")
    if name == "clz":
        return _ZERO_SCANNED, f"setp.eq.{parts[-1]} %wp_p, {operands[1]}, 0;"
    if name in ("div", "rem") and parts[-1][0] in "us":
        kind, (_, a, b) = parts[-1], operands
        if kind[0] == "u":
            return _DIVISION, f"setp.eq.{kind} %wp_p, {b}, 0;"
        lowest = -(1 << int(kind[1:]) - 1)
        overflows = f"setp.eq.{kind} %wp_q, {a}, {lowest}; setp.eq.and.{kind} %wp_q, {b}, -1, %wp_q;"
        return _DIVISION, f"{overflows} setp.eq.or.{kind} %wp_p, {b}, 0, %wp_q;"
    if name == "cvt" and parts[-1] in ("f32", "f64") and parts[-2][0] in "us":
        source, x, is_signed, width = parts[-1], operands[1], parts[-2][0] == "s", int(parts[-2][1:])
        low, high = (-(1 << width - 1), 1 << width - 1) if is_signed else (-1, 1 << width)
        too_low = f"setp.{'lt' if is_signed else 'le'}.{source} %wp_q, {x}, {_float(source, low)};"
        return _CONVERSION, f"{too_low} setp.geu.or.{source} %wp_p, {x}, {_float(source, high)}, %wp_q;"
    return None


def _guards(function: Function, listing: Listing) -> Iterator[tuple[int, Guard, str]]:
    wide, call = _wide_shift_counts(function.lines), function.entry
    for index, line in enumerate(function.lines):
        if found := _INSTRUCTION.match(line):
            operands = [operand.strip() for operand in found[2].split(",")]
            if needed := _instruction_guard(found[1], operands, wide):
                yield index, *needed
        if "{ // callseq" in line:  # a call takes many lines
            call = index
        elif ".callprototype" in line:
            yield call, _INDIRECT, ""
        elif any(_is_inexact(listing.functions[name]) for name in NAME.findall(line) if name in listing.functions):
            yield call, _MATH_LIBRARY, ""


def _is_inexact(function: Function) -> bool:
    return is_library(function) and _INEXACT_MATH.search(function.name) is not None


def in_any_unit(text: str) -> str:
    """Without the names that a compiler makes up, anew in each run, for static things and unnamed namespaces."""
    while found := _OF_THIS_UNIT.search(text):
        text = text[: found.start()] + text[found.end() + int(found[1]) :]
    return text


def _comparable(name: str, listing: Listing) -> list[str]:
    """A function's code and data, without what depends on its place in the module."""
    lines = [line for line in listing.functions[name].lines if ".loc\t" not in line and ".loc " not in line]
    lines += [listing.variables[each] for each in listing.mentions(name) if each in listing.variables]
    return [line for line in (_NUMBERED.sub("", in_any_unit(line)).strip() for line in lines) if line not in ("", ":")]


def _depends_on_the_side(function: Function, listing: Listing, host_side: Listing | None, quoter: Quoter) -> bool:
    assert function.start is not None
    if host_side is None:
        return re.search(DEPENDS_ON_THE_SIDE, "\n".join(quoter.source(function.start.file).code)) is not None
    if re.search(DEPENDS_ON_THE_SIDE, "\n".join(code_of(function, quoter).values())):
        return True
    other = {in_any_unit(name): name for name in host_side.functions}.get(in_any_unit(function.name))
    return other is None or _comparable(function.name, listing) != _comparable(other, host_side)


def _long_double(headers: Headers) -> re.Pattern[str]:
    aliases = {b"".join(groups).decode() for groups in headers.matches(_ITS_ALIAS)}
    return re.compile("|".join([_LONG_DOUBLE, *(rf"\b{alias}\b" for alias in sorted(aliases))]))


def guard_host_code(
    listing: Listing, called: list[str], host_side: Listing | None, quoter: Quoter, headers: Headers
) -> None:
    """`host_side` is the same build without __CUDA_ARCH__, or None if that does not compile."""
    everything, long_double = list(listing.reached_from(called)), _long_double(headers)
    reached = [function for function in everything if not is_library(function)]
    rounding = [each.name for each in everything if is_library(each) and _ROUNDS_TO_AN_INTEGER.search(each.name)]
    reached += listing.reached_from(rounding)  # lrint and its kin saturate on the device alone
    copied = {function.name for function in reached} - set(called)

    def renamed(text: str) -> str:
        def rename(found: re.Match[str]) -> str:
            name, separator, number = found[0].partition("_param_")
            return name + _COPY + separator + number if name in copied else found[0]

        return NAME.sub(rename, text)

    changed = []
    for function in reached:
        before = {index: list(map(renamed, code)) for index, code in function.before.items()}
        lines = list(map(renamed, function.lines))
        copy = replace(function, name=renamed(function.name), head=renamed(function.head), lines=lines, before=before)
        is_own = not is_library(function)
        if is_own and _depends_on_the_side(function, listing, host_side, quoter):
            copy.insert(function.entry, listing.guard(_OTHER_BRANCH))
        if is_own and any(map(long_double.search, code_of(function, quoter).values())):
            copy.insert(function.entry, listing.guard(_NARROWED))
        for index, guard, test in _guards(function, listing):
            if is_own or guard is _CONVERSION:
                copy.insert(index, listing.guard(guard, test))
        changed.append(copy)
    listing.functions |= {function.name: function for function in changed}
