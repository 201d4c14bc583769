"""Which functions of a source are the host's alone. Once they are compiled for the device, PTX does not show it."""

import re
from collections.abc import Iterator

from warpproof.frontends.cpp.sources import Quoter
from warpproof.frontends.ptx.diagnostics import Diagnostic, diagnostics, is_the_users
from warpproof.frontends.ptx.listing import NAME, Function, Listing, Place, place_of

CUT_SHORT = "Error limit reached"
_COMPLAINT = re.compile(r"A function (without execution space|explicitly marked as a __host__)")
_LINE_MARKER = re.compile(r'^# (\d+) "(.*)".*\n', re.M)
_ATTRIBUTE = re.compile(r"__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)")


def _bare_name(declaration: str) -> str:
    """`f` from `int ns::S<int>::f<2>(int) const`. All operators are one."""
    if re.search(r"\boperator\b", declaration):
        return "operator"
    while re.search(r"<[^<>]*>", declaration):
        declaration = re.sub(r"<[^<>]*>", "", declaration)
    called = re.findall(r"\b(?!decltype\b|alignas\b|explicit\b)(\w+)\s*\(", declaration)
    return str([*called, *NAME.findall(declaration), ""][0])


def _is_named(function: Function, line: str, name: str) -> bool:
    """By the line that defines it; or by its symbol, where a macro hides the name."""
    if name == "operator":
        return name in line
    in_symbol = function.name == name or re.search(rf"{len(name)}{name}(?!\d)", function.name)
    return bool(in_symbol or re.search(rf"\b{name}\s*[(<]", line))


def _heads(preprocessed: str) -> Iterator[tuple[str, list[Place], str]]:
    """Each stretch of the user's code up to a semicolon or brace: its text, its lines, and what ends it."""
    _, *parts = _LINE_MARKER.split(preprocessed)
    head, places = "", list[Place]()
    for first, file, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        for number, line in enumerate(text.split("\n") if is_the_users(file) else (), int(first)):
            for code, end in re.findall(r"([^;{}]*)([;{}]?)", line):
                if code.strip():
                    head, places = f"{head} {code}", [*places, Place(file, number)]
                if end:
                    yield head, places, end
                    head, places = "", []


class HostFunctions:
    def __init__(self, quoter: Quoter) -> None:
        self._quoter = quoter
        self._places: set[Place] = set()
        self._names: set[str] = set()  # of those that are declared at one place and defined at another
        self._may_be_any = False

    def _is_definition(self, declared: Diagnostic) -> bool:
        source = self._quoter.source(declared.file)
        column = "".join(source.lines[declared.line - 1 : declared.line]).rfind(declared.marked)
        return column >= 0 and source.definition(declared.line, column) is not None

    def add_from_nvrtc(self, log: str) -> None:
        """It complains of the first declaration of each."""
        for each in diagnostics(log, "error"):
            if _COMPLAINT.match(each.message) and is_the_users(each.file):
                self._places.add(place_of(each.file, each.line))
                if not self._is_definition(each):
                    self._names.add(_bare_name(each.marked))
        self._may_be_any |= CUT_SHORT in log

    def add_from_preprocessed(self, text: str) -> None:
        """nvcc complains only of some calls, so this looks for what `__host__` expands to."""
        for head, places, end in _heads(text):
            if "((host))" in head and "((device))" not in head:
                self._places.update(place_of(*place) for place in places)
                if end == ";":
                    self._names.add(_bare_name(_ATTRIBUTE.sub("", head)))
        self._may_be_any |= not self

    def __bool__(self) -> bool:
        return bool(self._places or self._may_be_any)

    def __contains__(self, function: Function) -> bool:
        start = function.start
        if start is None or ".entry" in function.head or not is_the_users(start.file):
            return False
        if start in self._places or self._may_be_any:
            return True
        line = self._quoter.source(start.file).line(start.line)
        if re.match(r"[^({;]*\b__device__\b", line):  # an overload of the same name
            return False
        return any(_is_named(function, line, name) for name in self._names)

    def called_in(self, listing: Listing) -> list[str]:
        return [function.name for function in listing.reached_from(listing.kernels) if function in self]
