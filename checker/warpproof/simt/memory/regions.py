"""The address space. Each variable and array is a region; an address points into those that it was computed from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import combinations
from typing import Literal, NamedTuple

from gpuspec import tracing
from gpuspec.terms import FALSE, TRUE, Term, const
from gpuspec.terms import build as T
from warpproof.analysis.intervals import Known
from warpproof.core.obligation import UNSET_LOCAL_MEMORY, UNSET_SHARED_MEMORY, Check
from warpproof.core.results import Location
from warpproof.simt.groups import Group
from warpproof.simt.memory import initial
from warpproof.simt.memory.addresses import ADDRESS_BITS, LOWEST_ADDRESS, Addresses, Sum
from warpproof.simt.memory.contents import Contents, Initial, Span
from warpproof.simt.memory.history import History
from warpproof.simt.memory.offsets import addends, address, total
from warpproof.simt.memory.ordering import Ordering
from warpproof.simt.program import Space, Variable
from warpproof.simt.target import Target

_MAX_CASES = 4096
_MAX_REACH = 1 << 43  # of an address that is no plain sum, from the one region that it was computed from
_LAYOUT = f"variables and arrays do not overlap, and an address has at most {ADDRESS_BITS} bits"
_INITIAL_VALUES = "global variables, such as __device__ and __constant__ ones, start with their initial values"


class Touch(NamedTuple):
    group: Group
    end: Term  # the offset just past the bytes accessed
    location: Location | None


@dataclass(eq=False)
class Region:
    name: str
    space: Space
    size: int | None  # None: as long as the code needs
    alignment: int
    contents: Contents
    history: History | None = None  # of a region that threads share
    symbol: str = ""  # of a variable or function
    start: Term | None = None  # its address within its space, given when first asked for
    number: int = 0  # how many regions had a start before it
    released: int | None = None  # for a local whose function has returned: how many had one by then
    is_alive: Contents | None = None  # one byte, for a local whose scope some thread has left
    touched: list[Touch] = field(default_factory=list)  # only where it has no size
    end: Term | None = None  # the length in bytes that a claim has given an input array
    # Of a region with barriers in it: is told of each ordinary access, and whether that writes.
    watcher: Callable[[Span, Group, bool, Location | None], None] | None = None

    def extent(self) -> Term:
        """How many bytes it has at least."""
        if self.size is not None:
            return address(max(self.size, 1))
        if self.end is not None:
            return T.umax(self.end, address(1))
        # An access at a negative or impossible offset must not leave the array without a place, which would hide it.
        greatest = address(1 << ADDRESS_BITS - 4)
        ends = (T.ite(T.and_(t.group.anyone(), T.ult(t.end, greatest)), t.end, address(0)) for t in self.touched)
        return T.balanced(T.umax, dict.fromkeys([address(self.alignment), *ends]), address(0))


class Pointee(NamedTuple):
    """Where an address points when a condition holds; with no region, that is not known."""

    when: Term
    region: Region | None
    offset: Term


def _normal(offset: Term) -> Term:
    parts, constant = addends(offset)
    return total(parts, const(offset.sort, constant))


_NOWHERE = address(0)  # as an offset with no region: the pointer is known to be invalid


class AddressSpace:
    def __init__(
        self,
        target: Target,
        changed: frozenset[Variable],
        variables: dict[str, Initial],
        dynamic_shared_bytes: int,
        known: Callable[[Term], Known],
        set_by_the_host: dict[str, Initial],
    ) -> None:
        """`changed` are variables that the kernel writes, as other blocks and earlier launches will have too.

        `variables` and `set_by_the_host` are as in `Launch`.
        """
        self.ordering = Ordering()
        self._target, self._changed, self._variables = target, changed, variables
        self._dynamic_shared_bytes, self._known = dynamic_shared_bytes, known
        self._set_by_the_host = set_by_the_host
        self._addresses = Addresses()
        self._named: dict[Variable | None, Region] = {}  # dynamic shared memory under None
        self._placed: dict[Term, Region] = {}  # by start
        self._inputs: list[Region] = []
        self._pointees: dict[Term, list[Pointee]] = {}

    def _region(self, name: str, space: Space, size: int | None, alignment: int, first: Initial) -> Region:
        private = space in ("local", "param")
        contents = Contents(first, private=private, seen_by_others=self._target.seen_by_others)
        return Region(name, space, size, alignment, contents, None if private else History(self.ordering))

    def declare(self, variable: Variable) -> Region:
        """A new local or parameter; or the one region of any other variable."""
        space, size = variable.space, variable.size
        if space in ("local", "param"):
            first = initial.unknown(UNSET_LOCAL_MEMORY, private=True)
            return self._region(variable.description, space, size, variable.alignment, first)
        is_dynamic = space == "shared" and size is None
        key = None if is_dynamic else variable
        if key not in self._named:
            size = self._dynamic_shared_bytes if is_dynamic else size
            first = self._first_contents(variable)
            self._named[key] = self._region(variable.description, space, size, variable.alignment, first)
            self._named[key].symbol = variable.symbol
        return self._named[key]

    def _first_contents(self, variable: Variable) -> Initial:
        stated = variable.initial
        if variable.space == "shared":
            return initial.unknown(UNSET_SHARED_MEMORY)
        if variable in self._changed:
            return initial.unknown(f"what other blocks and launches left in {variable.description}")
        if variable.symbol in self._variables:
            return self._variables[variable.symbol]
        if stated is None:
            name = f"what the host put in {variable.description}"
            first = initial.unknown(name, kind="overapproximation" if variable.may_be_constant_zeros else "unspecified")
            if not variable.may_be_constant_zeros:
                first = self._set_by_the_host.setdefault(variable.symbol, first)
            return self._variables.setdefault(variable.symbol, first)

        @cache
        def load() -> list[Term]:
            tracing.trust(_INITIAL_VALUES)
            return stated(lambda other: self.address_within(self.declare(other), address(0)))

        return initial.table(load)

    def overwritten(self) -> frozenset[Variable]:
        """The variables whose initial values have been written over."""
        written = [key for key, region in self._named.items() if region.contents.is_written]
        return frozenset(key for key in written if key is not None and key.initial is not None)

    def forget_written(self) -> None:
        """Makes the variables that this execution wrote arbitrary for later launches that share them."""
        for region in self._named.values():
            if region.space == "global" and region.contents.is_written:
                name = f"what an earlier call left in {region.name}"
                self._variables[region.symbol] = initial.unknown(name, kind="overapproximation")

    def shared_regions(self) -> list[Region]:
        """All that belong to no call."""
        return [*self._inputs, *self._named.values()]

    def written_buffers(self) -> list[Region]:
        """The input arrays and global variables that have been stored to."""
        return [region for region in self.shared_regions() if region.space == "global" and region.contents.is_written]

    @property
    def input_arrays(self) -> list[Region]:
        return list(self._inputs)

    def input_array(self, name: str, alignment: int, first: Initial) -> Term:
        """The address of a new array."""
        self._inputs.append(self._region(name, "global", None, alignment, first))
        return self.start(self._inputs[-1])

    def start(self, region: Region) -> Term:
        if region.start is None:
            tracing.trust(_LAYOUT)
            shared, is_input = region.space == "shared", region in self._inputs
            region.start = self._addresses.new_start(region.name, region.alignment, shared=shared, is_input=is_input)
            region.number = len(self._placed)
            self._placed[region.start] = region
        return region.start

    def release(self, region: Region) -> None:
        region.released = len(self._placed)

    def to_generic(self, pointer: Term, space: Space | None) -> Term:
        return T.add(pointer, T.resize(self._addresses.window, pointer.sort.width)) if space == "shared" else pointer

    def from_generic(self, pointer: Term, space: Space | None) -> Term:
        if space != "shared":
            return pointer
        moved = T.sub(pointer, T.resize(self._addresses.window, pointer.sort.width))
        starts, rest, _ = self._addresses.split(moved)
        if set(starts.values()) - {1}:
            return moved
        return T.balanced(T.add, [*[T.resize(start, pointer.sort.width) for start in starts], rest], rest)

    def address_within(self, region: Region, offset: Term) -> Term:
        """A generic one."""
        return self.to_generic(T.add(self.start(region), offset), region.space)

    def _owner(self, whole: Sum) -> Region | None:
        """The one region whose start is in the sum, once."""
        regions = [(self._placed[start], count) for start, count in whole.starts.items() if start in self._placed]
        return regions[0][0] if len(regions) == 1 and regions[0][1] == 1 else None

    def _is_generic(self, whole: Sum, region: Region) -> bool:
        windows = sum(count for start, count in whole.starts.items() if self._addresses.is_window(start))
        return windows == (region.space == "shared")

    def _may_reach_another(self, region: Region, offset: Term) -> bool:
        """Whether an offset has more of another region's address in it than its alignment."""
        return any(
            any(self._placed.get(start, region) is not region for start in self._addresses.starts_in(part))
            and self._known(part).high > LOWEST_ADDRESS
            for part in addends(offset)[0]
        )

    def _plain_pointee(self, when: Term, pointer: Term) -> Pointee | None:
        """For a sum in which one region's address stands as it was given out."""
        whole = self._addresses.widened(self._addresses.split(pointer))
        region = self._owner(whole)
        if region is None or (whole.mentions and self._may_reach_another(region, whole.rest)):
            return None
        if self._is_generic(whole, region):
            return Pointee(when, region, _normal(whole.rest))
        return None if whole.mentions else Pointee(when, None, _NOWHERE)

    def _searched_pointees(self, when: Term, pointer: Term) -> list[Pointee]:
        """For an address that went through other arithmetic: any region that it was computed from."""
        starts = self._addresses.starts_in(pointer)
        regions = sorted((self._placed[start] for start in starts if start in self._placed), key=lambda r: r.number)
        if not regions:
            is_fixed = (rest := self._addresses.split(pointer)).rest.value is not None and not rest.mentions
            return [Pointee(when, None, _NOWHERE if is_fixed else pointer)]
        pointees = []
        for region in regions:
            offset = T.sub(pointer, self.address_within(region, address(0)))
            if len(regions) == 1:
                inside = T.ult(T.add(offset, address(_MAX_REACH)), address(2 * _MAX_REACH))
            else:
                # It is this region's if its distance from it is the same wherever the regions lie.
                fixed = self._addresses.with_starts_at_zero(pointer)
                inside, offset = T.eq(offset, fixed), fixed
            pointees.append(Pointee(T.and_(when, inside), region, offset))
            when = T.and_(when, T.not_(inside))
        return [*pointees, Pointee(when, None, pointer)]

    def _resolved(self, pointer: Term) -> list[Pointee]:
        found: list[Pointee] = []
        pending = [(TRUE, pointer)]
        while pending:
            when, term = pending.pop()
            if (plain := self._plain_pointee(when, term)) is not None:
                found.append(plain)
            elif len(found) + len(pending) < _MAX_CASES and (cases := self._addresses.cases(term)):
                condition, yes, no = cases
                pending += [(T.and_(when, T.not_(condition)), no), (T.and_(when, condition), yes)]
            else:
                found += self._searched_pointees(when, term)
        return [pointee for pointee in found if pointee.when is not FALSE]

    def pointees(self, pointer: Term) -> list[Pointee]:
        """Everywhere that a generic address may point. The conditions exclude each other, and one of them holds."""
        if pointer not in self._pointees:
            self._pointees[pointer] = self._resolved(pointer)
        found = self._pointees[pointer]
        return [Pointee(p.when, None, _NOWHERE) if p.region and p.region.released is not None else p for p in found]

    def _is_inside(self, whole: Sum) -> bool:
        region = self._owner(whole)
        if region is None or region.released is not None or not self._is_generic(whole, region):
            return False
        return whole.rest.sort.width == 64 and self._known(whole.rest).high < max(region.size or 0, 1)

    def comparable(
        self, compares: Literal["equality", "distance", "order", "separation"], a: Term, b: Term
    ) -> tuple[Term, Term]:
        """Numbers with the same outcome in every layout, so that comparing pointers folds where it can."""
        x, y = self._addresses.split(a), self._addresses.split(b)
        if not x.starts and not y.starts:
            return a, b
        if x.starts != y.starts:
            if compares == "separation" and self._is_inside(x) and self._is_inside(y):
                return const(a.sort, 1 << 63), const(a.sort, 0)
            is_null = any(p.value == 0 and self._known(q).low > 0 for p, q in ((a, b), (b, a)))
            differ = compares == "equality" and (is_null or (self._is_inside(x) and self._is_inside(y)))
            return (const(a.sort, 0), const(a.sort, 1)) if differ else (a, b)
        if compares != "order":
            return _normal(x.rest), _normal(y.rest)
        # No generic address is lower, so a pointer may step back this far without wrapping.
        region = self._owner(x)
        slack = LOWEST_ADDRESS if region is not None and self._is_generic(x, region) else 0
        p, q = (_normal(T.add(each.rest, const(a.sort, slack))) for each in (x, y))
        return (p, q) if self._addresses.cannot_wrap(x, max(self._known(p).high, self._known(q).high)) else (a, b)

    def has_an_address(self, term: Term) -> bool:
        return bool(self._addresses.starts_in(term))

    def without_cancelled_starts(self, number: Term) -> Term:
        """A sum such as `end + ~begin`, as the plain number that it is."""
        whole = self._addresses.split(number)
        return number if whole.starts else whole.rest

    def _apart(self, starts: frozenset[Term]) -> Term:
        regions = sorted((self._placed[start] for start in starts if start in self._placed), key=lambda r: r.number)
        facts = []
        for a, b in combinations(regions, 2):
            if a.released is None or b.number < a.released:
                same_space = a.space == b.space
                x, y = (self.start(r) if same_space else self.address_within(r, address(0)) for r in (a, b))
                facts.append(T.or_(T.ule(T.add(x, a.extent()), y), T.ule(T.add(y, b.extent()), x)))
        return T.all_of(facts)

    def with_regions_apart(self, checks: list[Check], witness: Term) -> tuple[list[Check], Term]:
        """Leaves out the layouts in which regions overlap, wherever a check could tell."""
        if len(self._placed) < 2:
            return checks, witness
        *exposed, of_witness = self._addresses.exposed([*[check.fails for check in checks], witness])
        apart = cache(self._apart)
        kept = [
            replace(check, reached=T.and_(check.reached, apart(starts))) if len(starts) > 1 else check
            for check, starts in zip(checks, exposed, strict=True)
        ]
        return kept, T.and_(witness, apart(of_witness))
