"""Instructions that a warp executes together, on untyped terms.

`values` maps each lane that executes the instruction to its operand. `members` is a 32-bit mask of the lanes that
take part: the member mask, less the lanes that have exited. A lane missing from `values` never takes part.
Whether a caller is in its own mask, and whether all members arrive, is for the caller of these functions to check.
"""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache, partial

from gpuspec.ptx import floats, integers, numbers
from gpuspec.ptx.bitwise import LOGIC, choose
from gpuspec.ptx.fusion import without_fusion
from gpuspec.ptx.opcodes import Opcode, pack
from gpuspec.ptx.registry import UnknownInstruction, trust_documents
from gpuspec.terms import F32, FALSE, Symbol, Term, bits, const
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from gpuspec.values.base import Value
from gpuspec.values.lanes import WARP_SIZE, Lanes

__all__ = ["elect", "match_all", "match_any", "redux", "shfl", "shfl_source", "vote"]

_WORD, _LANE = bits(32), bits(5)
Values = Mapping[int, Term]


def by_lane(values: Lanes[Value]) -> dict[int, Term]:
    if len(values) > WARP_SIZE:
        raise ValueError(f"a CUDA warp has at most {WARP_SIZE} lanes, not {len(values)}; the last axis is the lane")
    return {lane: value.term for lane, value in enumerate(values)}


@lru_cache(maxsize=4096)  # each warp asks the same, mostly of constants
def shfl_source(mode: str, lane: int | Term, b: Term, c: Term) -> tuple[Term, Term]:
    """The lane that `lane` reads, in five bits, and the predicate that says whether it was in range."""
    own = const(_LANE, lane) if isinstance(lane, int) else T.extract(lane, 0, 5)
    offset, clamp, segment = T.extract(b, 0, 5), T.extract(c, 0, 5), T.extract(c, 8, 5)
    first = T.and_(own, segment)
    limit = T.or_(first, T.and_(clamp, T.not_(segment)))
    match mode:
        case "up":
            source = T.sub(own, offset)
            in_range = T.and_(T.ule(offset, own), T.ule(limit, source))
        case "down":
            source = T.add(own, offset)
            in_range = T.and_(T.ule(own, source), T.ule(source, limit))
        case "bfly":
            source = T.xor(own, offset)
            in_range = T.ule(source, limit)
        case "idx":
            source = T.or_(first, T.and_(offset, T.not_(segment)))
            in_range = T.ule(source, limit)
        case _:
            raise UnknownInstruction(f"shfl has the modes up, down, bfly and idx, not {mode}")
    return T.ite(in_range, source, own), in_range


def _contains(mask: Term, lane: Term) -> Term:
    if mask.value == _WORD.mask or lane.value is not None:
        return T.bit(mask, lane.value or 0)
    return T.bit(T.lshr(mask, T.resize(lane, 32)), 0)


def _present(values: Values, members: Term) -> Term:
    return members if len(values) == WARP_SIZE else T.and_(members, const(_WORD, sum(1 << lane for lane in values)))


def shfl(mode: str, lane: int, values: Values, b: Term, c: Term, members: Term) -> tuple[Term, Term]:
    """The d and p of one lane. The values may have any sort."""
    source, in_range = shfl_source(mode, lane, b, c)
    if source.value is not None:
        value = without_fusion(values.get(source.value, values[lane]))
    else:
        value = choose(source, [without_fusion(values.get(other, values[lane])) for other in range(WARP_SIZE)])
    absent = nondeterministic("unspecified", "a value shuffled from an absent lane", value.sort)
    return T.ite(_contains(_present(values, members), source), value, absent), in_range


def _votes(predicates: Values, members: Term) -> dict[int, Term]:
    return {lane: T.and_(T.bit(members, lane), predicate) for lane, predicate in sorted(predicates.items())}


def vote(mode: str, predicates: Values, members: Term) -> Term:
    """A predicate for the modes all, any and uni, and a mask for ballot."""
    ayes = _votes(predicates, members)
    if mode == "ballot":
        return pack([T.from_bool(ayes.get(lane, FALSE), bits(1)) for lane in range(WARP_SIZE)])
    some = T.any_of(ayes.values())
    every = T.all_of(T.implies(T.bit(members, lane), predicate) for lane, predicate in sorted(predicates.items()))
    outcomes = {"any": some, "all": every, "uni": T.or_(every, T.not_(some))}
    if mode not in outcomes:
        raise UnknownInstruction(f"vote has the modes all, any, uni and ballot, not {mode}")
    return outcomes[mode]


def _equal_to(lane: int, values: Values) -> Values:
    return {other: T.eq(value, values[lane]) for other, value in values.items()}


def match_any(lane: int, values: Values, members: Term) -> Term:
    """The members that hold the same bits as `lane`."""
    return vote("ballot", _equal_to(lane, values), members)


def match_all(lane: int, values: Values, members: Term) -> tuple[Term, Term]:
    """The members and true if they all hold the same bits as `lane`; else 0 and false."""
    agree = vote("all", _equal_to(lane, values), members)
    return T.ite(agree, _present(values, members), const(_WORD, 0)), agree


def _integer_reduction(op: Opcode, name: str) -> tuple[Callable[[Term, Term], Term], int] | None:
    """How to combine two lanes, and the value that changes nothing."""
    if name in LOGIC and op.type.name == "b32":
        return LOGIC[name], -(name == "and")
    if op.type.name not in ("u32", "s32") or name not in ("add", "min", "max"):
        return None
    if name == "add":
        return T.add, 0
    greatest = _WORD.mask >> op.type.signed
    return partial(integers.extreme, name, signed=op.type.signed), greatest if name == "min" else ~greatest


def _reduce_floats(op: Opcode, name: str, values: Values, members: Term) -> Term:
    trust_documents(f"redux.sync.{name}.f32")
    lanes = {lane: T.from_bits(F32, value) for lane, value in sorted(values.items())}
    lanes = {lane: T.fabs(x) if op.has("abs") else x for lane, x in lanes.items()}
    neutral = (math.inf if name == "min" else -math.inf) if op.has("NaN") else math.nan
    operands = [T.ite(T.bit(members, lane), x, const(F32, neutral)) for lane, x in lanes.items()]
    return numbers.encode(floats.extreme(name, operands, keep_nan=op.has("NaN")))


def redux(opcode: str, values: Values, members: Term) -> Term:
    """What every member gets from an opcode such as `redux.sync.min.s32`."""
    op = Opcode.parse(opcode)
    name, *others = [modifier for modifier in op.modifiers if modifier not in ("sync", "abs", "NaN")] or [""]
    if op.name == "redux" and len(op.types) == 1 and not others:
        if op.type.name == "f32" and name in ("min", "max"):
            return _reduce_floats(op, name, values, members)
        if not op.which(("abs", "NaN")) and (reduction := _integer_reduction(op, name)) is not None:
            combine, neutral = reduction[0], const(_WORD, reduction[1])
            operands = [T.ite(T.bit(members, lane), value, neutral) for lane, value in sorted(values.items())]
            return T.balanced(combine, [operand for operand in operands if operand is not neutral], neutral)
    raise UnknownInstruction(f"{opcode}: there is no model of redux with these modifiers and types")


def elect(members: Term) -> Term:
    """The leader's lane, in 32 bits. Call it once for the warp. It is any member, but the same for the same mask."""
    if members.value is None:
        wish = nondeterministic("overapproximation", "the elected lane", _LANE)
    else:
        wish = T.var(Symbol(f"the lane elected from {members.value:#x}", "unspecified"), _LANE)
    return T.ite(_contains(members, wish), T.resize(wish, 32), T.clz(T.brev(members)))
