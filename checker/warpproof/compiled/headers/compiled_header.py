"""A header that is compiled with callers of its functions, and the results that are about it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NoReturn

from warpproof.compiled.headers import callers, launches
from warpproof.compiled.headers.listing import Listing
from warpproof.compiled.units import PtxUnit, as_compiled, load_unit
from warpproof.core.compiler_flags import family_of
from warpproof.core.errors import Skipped, Stopped
from warpproof.core.obligation import Check, Input, Task
from warpproof.core.options import CompileOptions
from warpproof.core.results import Location, Result, Verdict
from warpproof.frontends.cpp.c_types import CType
from warpproof.frontends.cpp.declarations import Call, Function
from warpproof.frontends.cpp.sanitizer import SANITISED
from warpproof.frontends.cpp.sources import MAX_LINES_QUOTED, Quoter
from warpproof.frontends.llvm.platforms import platform_of
from warpproof.frontends.ptx.fingerprints import fingerprint
from warpproof.frontends.ptx.host_code import UNDEFINED_ON_THE_HOST
from warpproof.simt.launch import Execution, Launch

NEEDS_A_BLOCK = "it uses a barrier or shared memory; write a claim that gives it a block, with WP_CLAIM_THREADS"
_ONE_ARRAY = "several lanes access one element through a pointer; write a claim that says whether they share the array"


def _lanes(arch: str) -> int:
    return 32 if family_of(arch) == "cuda" else platform_of(arch).target.lanes


def _stop(error: Stopped) -> NoReturn:
    raise error


def stopped_task(draft: Result, error: Stopped) -> Task:
    return Task(draft, partial(_stop, error))


def lanes_share_an_element(execution: Execution) -> str:
    """Why a warp's call says too little, if it does: each lane has the same pointer, and a caller's may differ."""
    touches = (touch for region in execution.memory.input_arrays for touch in region.touched)
    return _ONE_ARRAY if any(len(touch.group.paths) > 1 for touch in touches) else ""


def how_it_is_called(given: Sequence[Input], threads: int) -> Iterator[str]:
    if threads > 1:
        yield "a full warp makes the call together, with any arguments in each lane"
    if any(each.array is not None for each in given):
        yield "each pointer is the start of an array of its own, as long as the code needs"


def caveats_of(call: Call) -> Iterator[str]:
    indirect = [each for each in call.parameters if each.passing != "value" and (each.fields or not each.size)]
    if len(indirect) > 1 and not all(each.is_const for each in indirect):
        yield f"{', '.join(each.name for each in indirect)} were taken not to overlap"
    others = [each for each in call.parameters if each.name != "this"]
    if hidden := [each.type for each in others if any(field.is_hidden for field in each.fields)]:
        yield f"the private fields of {hidden[0]} take any values, perhaps some that no constructor gives them"


class CompiledHeader:
    def __init__(self, path: Path, options: CompileOptions, calls: Mapping[int, Call]) -> None:
        """Raises `UsageError`."""
        self.path, self.options, self.lanes = path, options, _lanes(options.arch)
        self.quoter = Quoter(path)
        self.unit, self.refused = callers.compile_callers(path, calls, self.lanes, partial(load_unit, options=options))
        self._claims = cache(self.unit.claims)

    def _entry(self, number: int, threads: int, build: str) -> str:
        return self._claims(build)[callers.claim_name(number, warp=threads > 1)].entry

    def builds(self, number: int, threads: int) -> list[str]:
        return self.unit.builds(self._entry(number, threads, "optimised"))

    def trusts(self, number: int, threads: int) -> list[str]:
        return self.unit.trusts(self._entry(number, threads, "optimised"))

    def needs(self, number: int) -> launches.Needs:
        return launches.needs(self.unit.program("optimised"), self._entry(number, 1, "optimised"))

    def kinds(self, number: int) -> list[CType]:
        """Of the inputs."""
        return [kind for _, kind in self._claims("optimised")[callers.claim_name(number, warp=False)].parameters]

    def inputs(self, number: int, call: Call, threads: int) -> list[Input]:
        slots = zip(callers.inputs(call), self.kinds(number), strict=True)
        return [launches.make_input(slot.name, kind, threads) for slot, kind in slots]

    def launch(self, number: int, build: str, given: Sequence[Input], threads: int, iterations: int) -> Launch:
        entry = self._entry(number, threads, build)
        return launches.launch(entry, given, self.kinds(number), threads, iterations)

    def fingerprints(self, number: int) -> list[str | None]:
        """Of the code in each build. None where it has none."""
        unit = self.unit
        if not isinstance(unit, PtxUnit):
            return [None]
        return [
            fingerprint(unit.module(build), self._entry(number, 1, build), unit.compiled.guards)
            for build in self.builds(number, 1)
        ]

    def located(self, place: Location | None, function: Function) -> Location:
        """What is not in a file, as a caller is not, is put at the function."""
        is_real = place is not None and place.line > 0 and self.quoter.source(place.file).line(place.line)
        return self.quoter.located(place if place and is_real else Location(function.file, function.line))

    def checks(self, execution: Execution, function: Function, build: str) -> list[Check]:
        """Host code is judged as C++ judges it. A race says only that the lanes were given one pointer."""

        def judged(check: Check) -> Check:
            check = replace(check, location=self.located(check.location, function))
            if check.message in UNDEFINED_ON_THE_HOST:
                return replace(check, kind="undefined", cause="undefined")
            return replace(check, kind="unsupported", message=_ONE_ARRAY) if check.cause == "race" else check

        # The user's own compiler answers for assertions.
        return [judged(each) for each in execution.checks if build != SANITISED or each.cause != "assertion"]

    def draft(self, name: str, location: Location) -> Result:
        return Result(
            name=name,
            verdict=Verdict.UNKNOWN,
            location=location,
            origin="cuda" if family_of(self.options.arch) == "cuda" else "llvm",
            arch=self.options.arch,
            compile_args=as_compiled(self.options, self.unit.tools).arguments(),
        )

    def code_of(self, function: Function) -> list[str]:
        """Without comments."""
        return self.quoter.source(function.file).code[function.line - 1 : function.last_line]

    def draft_for(self, name: str, function: Function, description: str) -> Result:
        source = self.quoter.source(function.file)
        statement = "\n".join(source.lines[function.line - 1 : function.last_line][:MAX_LINES_QUOTED])
        start = replace(self.located(None, function), text=source.line(function.line))
        return replace(self.draft(name, start), description=description, statement=statement)

    def gap_tasks(self, listing: Listing, label: str = "") -> Iterator[Task]:
        for first, last, why in listing.gaps:
            lines = f"line {first}" if first == last else f"lines {first}-{last}"
            draft = self.draft(f"{lines} of {label}{self.path.name}", Location(str(self.path), first))
            yield stopped_task(draft, Skipped(why))
