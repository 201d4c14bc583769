"""The address space. Each variable and array is a region, so far from the next that an address tells its region."""

import re
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from gpuspec import tracing
from gpuspec.terms import FALSE, TRUE, Op, Term, bits, const, postorder
from gpuspec.terms import build as T
from warpproof.core.errors import LimitReached
from warpproof.frontends.ptx.parsing.module import Module
from warpproof.frontends.ptx.parsing.parser import MalformedError
from warpproof.frontends.ptx.parsing.syntax import Declaration
from warpproof.simt.memory import initial
from warpproof.simt.memory.contents import Contents, Initial
from warpproof.simt.memory.offsets import addends, address, total
from warpproof.simt.memory.races import History, Ordering

# A generic address less this is a shared one, which fits 32 bits. Merely cutting it to 32 bits gives none.
SHARED_WINDOW = (1 << 62) + (1 << 31)
_SLOT_BITS, _SHARED_SLOT_BITS = 44, 22
_DRIFT_BITS = 40
_MOST_SHARED_BYTES = 227 * 1024
_MOST_CASES = 4096
_INITIAL_VALUES = "__device__ and __constant__ variables hold their initial values when the kernel starts"


@dataclass(eq=False)
class Region:
    name: str
    space: str  # one of PTX's, or "function"
    size: int | None  # None: as long as the code needs
    alignment: int
    contents: Contents
    history: History | None = None  # of a region that threads share
    base: int = 0  # its generic address, given when first asked for
    drift: Term | None = None  # added to the base of an input array, whose real address is arbitrary


class Target(NamedTuple):
    """Where an address points when a condition holds; with no region, that is not known."""

    when: Term
    region: Region | None
    offset: Term


def _source_name(symbol: str) -> str:
    """A mangled variable ends in its own name, after that name's length. Empty for what the compiler made up."""
    if not symbol.startswith("_Z"):
        return "" if symbol.startswith("__") or "$" in symbol else symbol
    for digits in re.finditer(r"(?=([1-9]\d*)([^\W\d]\w*))", symbol):
        length, rest = int(digits[1]), digits[2]
        if len(rest) >= length and re.fullmatch(r"E?(_\d+)?", rest[length:]):
            return rest[:length]
    return ""


def _described(variable: Declaration) -> str:
    kind, name = "constant" if variable.space == "const" else variable.space, _source_name(variable.name)
    return f"the {kind} variable {name}" if name else f"a {kind} variable"


class AddressSpace:
    def __init__(self, module: Module, changed: frozenset[Declaration] = frozenset()) -> None:
        """`changed` are variables that the kernel writes, as other blocks and earlier launches will have too."""
        self.ordering = Ordering()
        self._changed = changed
        self._module = module
        self._slots: list[Region | None] = [None]
        self._shared_slots: list[Region | None] = [None]
        self._free: list[int] = []
        self._named: dict[str | Declaration, Region] = {}
        self._drifts: dict[Term, Region] = {}
        self._targets: dict[Term, list[Target]] = {}

    def _region(self, name: str, space: str, size: int | None, alignment: int, first: Initial) -> Region:
        private = space in ("local", "param")
        history = None if private else History(self.ordering)
        return Region(name, space, size, alignment, Contents(first, private=private), history)

    def declare(self, declaration: Declaration) -> Region:
        """A new local or parameter; or the one region of any other variable."""
        space, size = declaration.space, declaration.size
        if not declaration.width:
            raise MalformedError(f"{declaration.name} has a type without a model")
        alignment = declaration.alignment or declaration.width // 8
        if space in ("local", "param"):
            first = initial.unknown("uninitialised local memory", private=True)
            return self._region("a local variable", space, size, alignment, first)
        key = "dynamic shared memory" if space == "shared" and size is None else declaration
        if key not in self._named:
            name = key if isinstance(key, str) else _described(declaration)
            size = _MOST_SHARED_BYTES if isinstance(key, str) else size
            self._named[key] = self._region(name, space, size, alignment, self._first_contents(declaration))
        return self._named[key]

    def _first_contents(self, declaration: Declaration) -> Initial:
        if declaration.space == "shared":
            return initial.unknown("uninitialised shared memory")
        if declaration in self._changed:
            return initial.unknown(f"what other blocks and launches left in {_described(declaration)}")
        if declaration.initial is None:
            name = f"what the host put in {_described(declaration)}"
            if declaration.space == "const" or "extern" in declaration.directives:
                return initial.unknown(name)
            # In PTX, const zeros look the same. The optimiser leaves no read of those, unless they are in an array.
            if not self._module.is_debug:
                return initial.unknown(name, kind="overapproximation" if declaration.dimensions else "unspecified")

        @cache
        def load() -> bytes:
            tracing.trust(_INITIAL_VALUES)
            return initial.initial_bytes(declaration, lambda name: self.base(self.named(name)))

        return initial.table(load)

    def overwritten(self) -> frozenset[Declaration]:
        """The variables whose initial values have been written over."""
        written = [key for key, region in self._named.items() if region.contents.is_written]
        return frozenset(key for key in written if isinstance(key, Declaration) and key.initial is not None)

    def named(self, name: str) -> Region:
        """One of the module's variables or functions."""
        if (declaration := self._module.variable(name)) is not None:
            return self.declare(declaration)
        if not self._module.declares_function(name):
            raise MalformedError(f"{name} is not declared")
        if name not in self._named:
            self._named[name] = self._region(name, "function", 0, 16, initial.unknown("code"))
        return self._named[name]

    def input_array(self, name: str, alignment: int, first: Initial) -> Term:
        """The address of a new array."""
        region = self._region(name, "global", None, alignment, first)
        zeros = alignment.bit_length() - 1
        free = tracing.choice("unspecified", f"the address of {name}", bits(_DRIFT_BITS - zeros))
        region.drift = T.shl(T.resize(free, 64), address(zeros))
        self._drifts[region.drift] = region
        return self.address_within(region, address(0))

    def base(self, region: Region) -> int:
        if region.base:
            return region.base
        shared = region.space == "shared"
        slots, width = (self._shared_slots, _SHARED_SLOT_BITS) if shared else (self._slots, _SLOT_BITS)
        if shared or not self._free:
            slots.append(None)
        slot = self._free.pop() if self._free and not shared else len(slots) - 1
        if (slot + 1) << width >= (1 << 31 if shared else SHARED_WINDOW):
            raise LimitReached(f"the code has more than {slot - 1} {region.space} variables")
        slots[slot] = region
        # No more aligned than declared, so that code which needs more fails.
        region.base = (
            (SHARED_WINDOW if shared else 0) + (slot << width) + (region.alignment if region.drift is None else 0)
        )
        return region.base

    def release(self, region: Region) -> None:
        if region.base:
            self._slots[region.base >> _SLOT_BITS] = None
            self._free.append(region.base >> _SLOT_BITS)
            self._targets.clear()

    def _nearest(self, value: int, *, shared: bool) -> Region | None:
        if abs(value - SHARED_WINDOW) < 1 << 32:
            value, shared = value - SHARED_WINDOW, True
        slots, width = (self._shared_slots, _SHARED_SLOT_BITS) if shared else (self._slots, _SLOT_BITS)
        slot = (value + (1 << width - 1)) >> width
        return slots[slot] if 0 <= slot < len(slots) else None

    def address_within(self, region: Region, offset: Term) -> Term:
        return total([offset] if region.drift is None else [region.drift, offset], address(self.base(region)))

    def _plain_target(self, parts: list[Term], constant: int) -> tuple[Region, Term] | None:
        """For a sum in which one region's address stands as it was given out."""
        region = self._nearest(constant, shared=False)
        if region is None or (region.drift is not None and region.drift not in parts):
            return None
        rest = list(parts)
        if region.drift is not None:
            rest.remove(region.drift)
        return region, total(rest, address(constant - region.base))

    def _shared_target(self, parts: list[Term], constant: int) -> tuple[Region, Term] | None:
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

    def _searched_targets(self, pointer: Term, when: Term) -> list[Target]:
        """For an address that went through other arithmetic: any region that it mentions."""
        terms = postorder([pointer])
        numbers = [term.value for term in terms if term.value is not None and term.sort.kind == "bits"]
        maybe_shared = any(abs(number - SHARED_WINDOW) < 1 << 32 for number in numbers)
        found = [self._nearest(number, shared=maybe_shared and number < 1 << 32) for number in numbers]
        targets = []
        for region in dict.fromkeys(filter(None, found)):
            offset = T.sub(pointer, self.address_within(region, address(0)))
            reach = 1 << (_SHARED_SLOT_BITS if region.space == "shared" else _SLOT_BITS) - 1
            near = T.ult(T.add(offset, address(reach)), address(2 * reach))
            targets.append(Target(T.and_(when, near), region, offset))
            when = T.and_(when, T.not_(near))
        return [*targets, Target(when, None, pointer)]

    def _selects_region(self, term: Term) -> bool:
        """Whether a term chooses between pointers, and not between indices."""
        pending = [term]
        for _ in range(_MOST_CASES):
            if not pending:
                break
            part = pending.pop()
            if part.op in (Op.ITE, Op.ADD):
                pending += part.args[-2:]
            elif part.value is not None and self._nearest(part.value, shared=False) is not None:
                return True
        return False

    def targets(self, pointer: Term) -> list[Target]:
        """Everywhere that a generic address may point. The conditions exclude each other, and one of them holds."""
        if pointer in self._targets:
            return self._targets[pointer]
        found: list[Target] = []
        pending = [(TRUE, pointer)]
        while pending:
            when, term = pending.pop()
            parts, constant = addends(term)
            plain = self._plain_target(parts, constant) or self._shared_target(parts, constant)
            choice = (
                next((part for part in parts if part.op is Op.ITE and self._selects_region(part)), None)
                if plain is None
                else None
            )
            if plain is not None:
                found.append(Target(when, *plain))
            elif choice is not None and len(found) + len(pending) < _MOST_CASES:
                condition, yes, no = choice.args
                parts.remove(choice)
                for holds, arm in ((T.not_(condition), no), (condition, yes)):
                    pending.append((T.and_(when, holds), total([*parts, arm], address(constant))))
            else:
                found += self._searched_targets(term, when)
        self._targets[pointer] = [target for target in found if target.when is not FALSE]
        return self._targets[pointer]

    def without_drift(self, a: Term, b: Term) -> tuple[Term, Term]:
        """Two numbers that compare and subtract as these do, if they point into one input array."""
        if not self._drifts:
            return a, b
        (x, c), (y, d) = addends(a), addends(b)
        drift = next((part for part in x if part in self._drifts and part in y), None)
        if drift is None:
            return a, b
        x.remove(drift)
        y.remove(drift)
        return total(x, address(c)), total(y, address(d))
