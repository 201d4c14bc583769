"""Writing one routine's instructions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Literal, NamedTuple

from gpuspec import llvm
from gpuspec.terms import BOOL, Sort, Term, bits, const
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from warpproof.core.results import Location
from warpproof.frontends.llvm.decoding import poison
from warpproof.simt import program as ir

U32, U64 = bits(32), bits(64)
Compares = Literal["equality", "distance", "order", "separation"] | None


class Leaf(NamedTuple):
    """One scalar of a value."""

    operand: ir.Operand
    shadow: ir.Register | None = None  # true where it is poison; None if it never is


Leaves = tuple[Leaf, ...]


def into(register: ir.Register) -> ir.Destination:
    return (ir.Into(register),)


@cache
def _with_one_result(function: Callable[..., Term]) -> Callable[..., tuple[Term]]:
    return lambda *operands: (function(*operands),)


@cache
def resizer(width: int, signed: bool = False) -> Callable[[Term], Term]:
    """To a bit-vector of this width, from one of any other or from a Boolean."""
    return lambda x: T.resize(T.from_bool(x, bits(1)) if x.sort is BOOL else x, width, signed=signed)


@cache
def slicer(low: int, sort: Sort) -> Callable[[Term], Term]:
    return lambda x: T.bit(x, low) if sort is BOOL else T.extract(x, low, sort.width)


@cache
def _nondeterministic(name: str, sort: Sort) -> Callable[[], Term]:
    return lambda: nondeterministic("unspecified", name, sort)


def joined(*parts: Term) -> Term:
    """The lowest first."""
    return T.concat(*[resizer(part.sort.width)(part) for part in reversed(parts)])


def equals(operand: ir.Operand, sort: Sort, number: int) -> ir.Operand:
    return ir.Apply(T.eq, (operand, const(sort, number)))


class Builder:
    def __init__(self) -> None:
        self.location: Location | None = None
        self._blocks: list[ir.BasicBlock] = []
        self._registers = 0
        self.entry = self.block = self.new_block()

    def new_block(self) -> ir.BasicBlock:
        self._blocks.append(ir.BasicBlock())
        return self._blocks[-1]

    def register(self, sort: Sort) -> ir.Register:
        self._registers += 1
        return ir.Register(self._registers - 1, sort)

    def emit(self, instruction: ir.Instruction) -> None:
        self.block.instructions.append(replace(instruction, location=self.location))

    def has_failed(self) -> bool:
        """Whether the block ends in a failure, so that nothing after it would run."""
        return any(isinstance(last, ir.Fail) for last in self.block.instructions[-1:])

    def finish(self) -> ir.BasicBlock:
        poison.resolve(self._blocks)
        return self.entry

    # ---- Values

    def compute(
        self, function: Callable[..., Term], sort: Sort, *sources: ir.Operand, compares: Compares = None
    ) -> ir.Register:
        result, wrapped = self.register(sort), _with_one_result(function)
        self.emit(ir.Compute(destinations=(into(result),), function=wrapped, sources=sources, compares=compares))
        return result

    def arbitrary(self, name: str, sort: Sort) -> ir.Register:
        return self.compute(_nondeterministic(name, sort), sort)

    def move(self, register: ir.Register, source: ir.Operand) -> None:
        self.emit(ir.Move(destination=into(register), source=source))

    def slot(self, sort: Sort) -> Leaf:
        """Registers that `assign` may write again and again."""
        return Leaf(self.register(sort), self.register(BOOL))

    def assign(self, slot: Leaf, value: Leaf) -> None:
        assert isinstance(slot.operand, ir.Register) and slot.shadow is not None
        self.move(slot.operand, value.operand)
        self.emit(poison.SetShadow(shadow=slot.shadow, parents=(value.shadow,)))

    def copy(self, slot: Leaf) -> Leaf:
        assert isinstance(slot.operand, ir.Register)
        self.assign(result := self.slot(slot.operand.sort), slot)
        return result

    def apply(self, instruction: llvm.Instruction, leaves: Sequence[Leaf], compares: Compares = None) -> Leaf:
        operands = tuple(leaf.operand for leaf in leaves)
        if instruction.undefined:
            self.defined(leaves[-1], "is a divisor")
        for reason, when in instruction.undefined:
            self.emit(ir.Require(condition=ir.Apply(T.not_, (ir.Apply(when, operands),)), message=reason))
        result = self.register(llvm.register_sort(instruction.operation.result))
        self.emit(
            ir.Compute(destinations=(into(result),), function=instruction.apply, sources=operands, compares=compares)
        )
        # The first is the source's. Any others are facts that the optimiser has derived, and it is not to blame.
        hazards = [(instruction.poison[0].reason, ir.Apply(when, operands)) for _, when in instruction.poison]
        return Leaf(result, self.shadow(leaves, hazards))

    # ---- Poison

    def shadow(self, sources: Sequence[Leaf], hazards: Sequence[tuple[str, ir.Operand]] = ()) -> ir.Register | None:
        """True where any source is poison, or any hazard's condition holds."""
        parents = tuple(dict.fromkeys(leaf.shadow for leaf in sources if leaf.shadow is not None))
        if not hazards and len(parents) <= 1:
            return parents[0] if parents else None
        shadow, reasons = self.register(BOOL), tuple(reason for reason, _ in hazards)
        conditions = tuple(when for _, when in hazards)
        self.emit(poison.SetShadow(shadow=shadow, parents=parents, operands=conditions, reasons=reasons))
        return shadow

    def select(self, condition: Leaf, yes: Leaf, no: Leaf, sort: Sort) -> Leaf:
        """Poison in the arm that is not taken does no harm."""
        result, shadow = self.compute(T.ite, sort, condition.operand, yes.operand, no.operand), None
        if yes.shadow or no.shadow:
            shadow, parents = self.register(BOOL), (yes.shadow, no.shadow)
            self.emit(poison.SetShadow(shadow=shadow, parents=parents, operands=(condition.operand,), rule=T.ite))
        return Leaf(result, self.shadow([condition, Leaf(result, shadow)]))

    def frozen(self, leaf: Leaf, sort: Sort) -> Leaf:
        if leaf.shadow is None:
            return leaf
        is_poison = self.register(BOOL)
        self.emit(poison.Read(shadow=leaf.shadow, register=is_poison))
        return Leaf(self.compute(T.ite, sort, is_poison, self.arbitrary("an undefined value", sort), leaf.operand))

    def defined(self, leaf: Leaf, how: str) -> ir.Operand:
        """The value, where poison would make behaviour undefined. `how` goes on from "the result"."""
        if leaf.shadow is not None:
            self.emit(poison.Use(shadow=leaf.shadow, how=how))
        return leaf.operand

    # ---- Control

    def jump(self, target: ir.BasicBlock) -> None:
        self.block.successors = [target]

    def branch(self, condition: ir.Operand, taken: ir.BasicBlock, otherwise: ir.BasicBlock) -> None:
        self.emit(ir.Branch(condition=condition))
        self.block.successors = [taken, otherwise]

    @contextmanager
    def when(self, condition: ir.Operand) -> Iterator[None]:
        body, after = self.new_block(), self.new_block()
        self.branch(condition, body, after)
        self.block = body
        yield
        self.jump(after)
        self.block = after

    @contextmanager
    def counting(self, count: ir.Operand) -> Iterator[ir.Register]:
        """A loop over the numbers below `count`, in 64 bits."""
        index, head, body, after = self.register(U64), self.new_block(), self.new_block(), self.new_block()
        self.move(index, const(U64, 0))
        self.jump(head)
        self.block = head
        self.branch(ir.Apply(T.ult, (index, count)), body, after)
        self.block = body
        yield index
        self.move(index, ir.Apply(T.add, (index, const(U64, 1))))
        self.jump(head)
        self.block = after
