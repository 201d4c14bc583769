"""The address space. Each variable and array is a region, so far from the next that an address tells its region."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from gpuspec import tracing
from gpuspec.terms import FALSE, TRUE, Op, Term, bits, const, postorder
from gpuspec.terms import build as T
from warpproof.core.errors import LimitReached
from warpproof.simt.memory import initial
from warpproof.simt.memory.contents import Contents, Initial
from warpproof.simt.memory.offsets import addends, address, total
from warpproof.simt.memory.races import History, Ordering
from warpproof.simt.program import Space, Variable
from warpproof.simt.target import Target

# A generic address less this is a shared one, which fits 32 bits. Merely cutting it to 32 bits gives none.
SHARED_WINDOW = (1 << 62) + (1 << 31)
_SLOT_BITS, _SHARED_SLOT_BITS = 44, 22
_SYMBOLIC_BASE_BITS = 40
_MAX_CASES = 4096
_LAYOUT = "one memory layout: the claim must not depend on where variables lie, or on the order of arrays"
_INITIAL_VALUES = "__device__ and __constant__ variables hold their initial values when the kernel starts"


@dataclass(eq=False)
class Region:
    name: str
    space: Space
    size: int | None  # None: as long as the code needs
    alignment: int
    contents: Contents
    history: History | None = None  # of a region that threads share
    symbol: str = ""  # of a variable or function
    base: int = 0  # its generic address, given when first asked for
    symbolic_base: Term | None = None  # added to the base of an input array, whose real address is arbitrary


class Pointee(NamedTuple):
    """Where an address points when a condition holds; with no region, that is not known."""

    when: Term
    region: Region | None
    offset: Term


class AddressSpace:
    def __init__(self, target: Target, changed: frozenset[Variable], variables: dict[str, Initial]) -> None:
        """`changed` are variables that the kernel writes, as other blocks and earlier launches will have too.

        `variables` is as in `Launch`.
        """
        self.ordering = Ordering()
        self._target, self._changed, self._variables = target, changed, variables
        self._slots: list[Region | None] = [None]
        self._shared_slots: list[Region | None] = [None]
        self._free: list[int] = []
        self._named: dict[Variable | None, Region] = {}  # dynamic shared memory under None
        self._symbolic_bases: dict[Term, Region] = {}
        self._pointees: dict[Term, list[Pointee]] = {}

    def _region(self, name: str, space: Space, size: int | None, alignment: int, first: Initial) -> Region:
        private = space in ("local", "param")
        contents = Contents(first, private=private, seen_by_others=self._target.seen_by_others)
        return Region(name, space, size, alignment, contents, None if private else History(self.ordering))

    def declare(self, variable: Variable) -> Region:
        """A new local or parameter; or the one region of any other variable."""
        space, size = variable.space, variable.size
        if space in ("local", "param"):
            first = initial.unknown("uninitialised local memory", private=True)
            return self._region(variable.description, space, size, variable.alignment, first)
        is_dynamic = space == "shared" and size is None
        key = None if is_dynamic else variable
        if key not in self._named:
            size = self._target.max_shared_bytes if is_dynamic else size
            first = self._first_contents(variable)
            self._named[key] = self._region(variable.description, space, size, variable.alignment, first)
            self._named[key].symbol = variable.symbol
        return self._named[key]

    def _first_contents(self, variable: Variable) -> Initial:
        stated = variable.initial
        if variable.space == "shared":
            return initial.unknown("uninitialised shared memory")
        if variable in self._changed:
            return initial.unknown(f"what other blocks and launches left in {variable.description}")
        if variable.symbol in self._variables:
            return self._variables[variable.symbol]
        if stated is None:
            name = f"what the host put in {variable.description}"
            first = initial.unknown(name, kind="overapproximation" if variable.may_be_constant_zeros else "unspecified")
            return self._variables.setdefault(variable.symbol, first)

        @cache
        def load() -> bytes:
            tracing.trust(_INITIAL_VALUES)
            return stated(lambda other: self.base(self.declare(other)))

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

    def written_buffers(self) -> list[Region]:
        """The input arrays and global variables that have been stored to."""
        regions = [*self._symbolic_bases.values(), *self._named.values()]
        return [region for region in regions if region.space == "global" and region.contents.is_written]

    def input_array(self, name: str, alignment: int, first: Initial) -> Term:
        """The address of a new array."""
        region = self._region(name, "global", None, alignment, first)
        zeros = alignment.bit_length() - 1
        free = tracing.choice("unspecified", f"the address of {name}", bits(_SYMBOLIC_BASE_BITS - zeros))
        region.symbolic_base = T.shl(T.resize(free, 64), address(zeros))
        self._symbolic_bases[region.symbolic_base] = region
        return self.address_within(region, address(0))

    def base(self, region: Region) -> int:
        if region.base:
            return region.base
        tracing.trust(_LAYOUT)
        shared = region.space == "shared"
        slots, width = (self._shared_slots, _SHARED_SLOT_BITS) if shared else (self._slots, _SLOT_BITS)
        if shared or not self._free:
            slots.append(None)
        slot = self._free.pop() if self._free and not shared else len(slots) - 1
        if (slot + 1) << width >= (1 << 31 if shared else SHARED_WINDOW):
            raise LimitReached(f"the code has more than {slot - 1} {region.space} variables", limit="size")
        slots[slot] = region
        # No more aligned than declared, so that code which needs more fails.
        region.base = (
            (SHARED_WINDOW if shared else 0)
            + (slot << width)
            + (region.alignment if region.symbolic_base is None else 0)
        )
        return region.base

    def release(self, region: Region) -> None:
        if region.base:
            self._slots[region.base >> _SLOT_BITS] = None
            self._free.append(region.base >> _SLOT_BITS)
            self._pointees.clear()

    def _nearest(self, value: int, *, shared: bool) -> Region | None:
        if abs(value - SHARED_WINDOW) < 1 << 32:
            value, shared = value - SHARED_WINDOW, True
        slots, width = (self._shared_slots, _SHARED_SLOT_BITS) if shared else (self._slots, _SLOT_BITS)
        slot = (value + (1 << width - 1)) >> width
        return slots[slot] if 0 <= slot < len(slots) else None

    def address_within(self, region: Region, offset: Term) -> Term:
        return total(
            [offset] if region.symbolic_base is None else [region.symbolic_base, offset], address(self.base(region))
        )

    def _plain_pointee(self, parts: list[Term], constant: int) -> tuple[Region, Term] | None:
        """For a sum in which one region's address stands as it was given out."""
        region = self._nearest(constant, shared=False)
        if region is None or (region.symbolic_base is not None and region.symbolic_base not in parts):
            return None
        rest = list(parts)
        if region.symbolic_base is not None:
            rest.remove(region.symbolic_base)
        return region, total(rest, address(constant - region.base))

    def _shared_pointee(self, parts: list[Term], constant: int) -> tuple[Region, Term] | None:
        """For a shared address that was computed in 32 bits, and so wraps there."""
        if len(parts) != 1 or parts[0].op is not Op.ZEXT or abs(constant - SHARED_WINDOW) >= 1 << _SHARED_SLOT_BITS - 2:
            return None
        short = parts[0].args[0]
        inner, number = addends(short)
        region = self._nearest(number, shared=True)
        if region is None or short.sort.width != 32:
            return None
        within = total(inner, const(short.sort, number - (region.base - SHARED_WINDOW)))
        return region, T.add(T.resize(within, 64, signed=True), address(constant - SHARED_WINDOW))

    def _searched_pointees(self, pointer: Term, when: Term) -> list[Pointee]:
        """For an address that went through other arithmetic: any region that it mentions."""
        terms = postorder([pointer])
        numbers = [term.value for term in terms if term.value is not None and term.sort.kind == "bits"]
        maybe_shared = any(abs(number - SHARED_WINDOW) < 1 << 32 for number in numbers)
        found = [self._nearest(number, shared=maybe_shared and number < 1 << 32) for number in numbers]
        pointees = []
        for region in dict.fromkeys(filter(None, found)):
            offset = T.sub(pointer, self.address_within(region, address(0)))
            reach = 1 << (_SHARED_SLOT_BITS if region.space == "shared" else _SLOT_BITS) - 1
            near = T.ult(T.add(offset, address(reach)), address(2 * reach))
            pointees.append(Pointee(T.and_(when, near), region, offset))
            when = T.and_(when, T.not_(near))
        return [*pointees, Pointee(when, None, pointer)]

    def _selects_region(self, term: Term) -> bool:
        """Whether a term chooses between pointers, and not between indices."""
        pending = [term]
        for _ in range(_MAX_CASES):
            if not pending:
                break
            part = pending.pop()
            if part.op in (Op.ITE, Op.ADD):
                pending += part.args[-2:]
            elif part.value is not None and self._nearest(part.value, shared=False) is not None:
                return True
        return False

    def pointees(self, pointer: Term) -> list[Pointee]:
        """Everywhere that a generic address may point. The conditions exclude each other, and one of them holds."""
        if pointer in self._pointees:
            return self._pointees[pointer]
        found: list[Pointee] = []
        pending = [(TRUE, pointer)]
        while pending:
            when, term = pending.pop()
            parts, constant = addends(term)
            plain = self._plain_pointee(parts, constant) or self._shared_pointee(parts, constant)
            choice = (
                next((part for part in parts if part.op is Op.ITE and self._selects_region(part)), None)
                if plain is None
                else None
            )
            if plain is not None:
                found.append(Pointee(when, *plain))
            elif choice is not None and len(found) + len(pending) < _MAX_CASES:
                condition, yes, no = choice.args
                parts.remove(choice)
                for holds, arm in ((T.not_(condition), no), (condition, yes)):
                    pending.append((T.and_(when, holds), total([*parts, arm], address(constant))))
            else:
                found += self._searched_pointees(term, when)
        self._pointees[pointer] = [pointee for pointee in found if pointee.when is not FALSE]
        return self._pointees[pointer]

    def without_symbolic_base(self, a: Term, b: Term) -> tuple[Term, Term]:
        """Two numbers that compare and subtract as these do, if they point into one input array."""
        if not self._symbolic_bases:
            return a, b
        (x, c), (y, d) = addends(a), addends(b)
        symbolic_base = next((part for part in x if part in self._symbolic_bases and part in y), None)
        if symbolic_base is None:
            return a, b
        x.remove(symbolic_base)
        y.remove(symbolic_base)
        return total(x, address(c)), total(y, address(d))
