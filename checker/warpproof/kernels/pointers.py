"""Regions of memory, and which of them an address points into.

That is only a guess. An offset is always the exact distance from a region's start, so a proof that it lies within
the region's size is a proof that the address does.
"""

from dataclasses import dataclass
from typing import NamedTuple

from gpuspec.terms import FALSE, TRUE, Op, Symbol, Term, bits, const, postorder
from gpuspec.terms import build as T
from warpproof.kernels.linear import Sum, as_sum, fitted
from warpproof.simt.program import Space

ADDRESS = bits(64)
_MAX_CASES = 64


def symbolic_address(name: str, width: int, alignment: int) -> Term:
    """Any multiple of the alignment. Its tag keeps rewrites from taking it apart."""
    free = T.var(Symbol(name), bits(width))
    return T.tagged("address", T.mul(free, const(free.sort, alignment)))


# A generic address, less the same address within shared memory.
SHARED_WINDOW = symbolic_address("address of the shared window", 64, 1 << 32)


@dataclass(eq=False, frozen=True, kw_only=True)
class Region:
    name: str
    space: Space
    size: Term  # an integer
    alignment: int
    base: Term  # its address within its space: 32 bits in shared memory, and else 64

    @property
    def is_private(self) -> bool:
        return self.space in ("local", "param")

    @property
    def address(self) -> Term:
        return T.resize(self.base, 64)


class Pointee(NamedTuple):
    when: Term
    region: Region | None  # None: the address is derived from none
    offset: Term  # in 64 bits


class Regions:
    def __init__(self) -> None:
        self.by_base: dict[Term, Region] = {}
        self._mentioned: dict[Term, tuple[Region, ...]] = {}

    def add(self, region: Region) -> Region:
        self.by_base[region.base] = region
        return region

    def mentioned(self, term: Term) -> tuple[Region, ...]:
        """The regions whose address goes into a term's value. A condition or an index does not count."""
        for part in postorder([term], self._mentioned):
            if part in self.by_base:
                self._mentioned[part] = (self.by_base[part],)
            elif part.sort.kind != "bits" or part.op is Op.ELEMENT:
                self._mentioned[part] = ()
            else:
                self._mentioned[part] = tuple({r: None for arg in part.args for r in self._mentioned[arg]})
        return self._mentioned[term]

    def _offset(self, address: Sum, region: Region, *, is_generic: bool) -> Term:
        if is_generic and region.space == "shared":
            address = address.plus(as_sum(SHARED_WINDOW), -1)
        if list(address.addends.values()) == [1] and not address.constant:
            (whole,) = address.addends
            if whole.op is Op.ZEXT and whole.args[0].sort is region.base.sort:
                address = as_sum(whole.args[0])
        distance = address.plus(as_sum(T.resize(region.base, address.sort.width)), -1)
        return T.resize(distance.term, 64, signed=True)

    def pointees(self, pointer: Term, *, is_generic: bool) -> list[Pointee]:
        """The conditions exclude each other, and one of them holds."""
        found: dict[Region | None, Pointee] = {}
        pending = [(TRUE, as_sum(pointer))]
        for _ in range(_MAX_CASES):
            if not pending:
                break
            when, address = pending.pop()
            selection = next((a for a in address.addends if a.op is Op.ITE and self.mentioned(a)), None)
            if selection is not None:
                condition, *arms = selection.args
                for holds, arm in zip((condition, T.not_(condition)), arms, strict=True):
                    chosen = address.without(selection).plus(
                        as_sum(fitted(arm, address.sort)), address.addends[selection]
                    )
                    pending.append((T.and_(when, holds), chosen))
                continue
            plain = [self.by_base[a] for a, factor in address.addends.items() if a in self.by_base and factor == 1]
            region = next(iter([*plain, *self.mentioned(address.term)]), None)
            if region is not None and address.sort.width < region.base.sort.width:
                region = None
            offset = const(ADDRESS, 0) if region is None else self._offset(address, region, is_generic=is_generic)
            if region in found:
                when, offset = T.or_(when, found[region].when), T.ite(when, offset, found[region].offset)
            found[region] = Pointee(when, region, offset)
        if pending:
            return [Pointee(TRUE, None, const(ADDRESS, 0))]
        possible = [pointee for pointee in found.values() if pointee.when is not FALSE]
        return [possible[0]._replace(when=TRUE)] if len(possible) == 1 else possible
