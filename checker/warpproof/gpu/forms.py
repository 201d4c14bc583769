"""Every PTX instruction that can run alone, as its model and as the assembly that runs it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from gpuspec import ptx
from gpuspec.ptx import warp
from gpuspec.ptx.opcodes import TYPES
from gpuspec.terms import TRUE, Term

_ATOMIC_TYPES = {
    **dict.fromkeys(("and", "or", "xor", "exch"), ("b32", "b64")),
    **dict.fromkeys(("min", "max"), ("u32", "s32", "u64", "s64")),
    **dict.fromkeys(("inc", "dec"), ("u32",)),
    "cas": ("b16", "b32", "b64"),
    "add": ("u32", "s32", "u64", "f32", "f64", "f16", "f16x2", "bf16", "bf16x2"),
}


@dataclass(frozen=True)
class Form:
    """`assembly` reads registers s0, s1, ... and writes d0, d1, ...; it may use t (b32) and q (pred).

    `apply` takes a term for each source. In a warp the last source is the member mask, and `apply` takes a lane's
    number, then the other sources as mappings from lane to term, then the mask.
    """

    name: str
    sm: int
    sources: tuple[str, ...]  # PTX types
    results: tuple[str, ...]
    assembly: str
    apply: Callable[..., Sequence[Term]]
    in_warp: bool = False


def _instruction_text(form: ptx.Instruction) -> str:
    sources = [f"s{i}" for i in range(len(form.sources) - form.reads_carry)]
    results = "|".join(f"d{i}" for i in range(len(form.results) - form.writes_carry))
    if form.immediates:
        (index,) = form.immediates
        cases = (
            f"cvt.u32.u8 t, s{index}; setp.eq.u32 q, t, {value}; "
            f"@q {form.opcode} {', '.join([results, *sources[:index], str(value), *sources[index + 1 :]])};"
            for value in range(256)
        )
        return " ".join(cases)
    # The chip keeps a borrow as an inverted carry, so the flag is set and read by the instruction's own kind.
    subtracts = form.opcode.startswith("sub")
    set_flag = f"selp.u32 t, 1, 0, s{len(sources)}; {'sub.cc.u32 t, 0, t' if subtracts else 'add.cc.u32 t, t, -1'};"
    read_flag = f"{'subc' if subtracts else 'addc'}.u32 t, 0, 0; setp.ne.u32 d{len(form.results) - 1}, t, 0;"
    text = f"{form.opcode} {', '.join([results, *sources])};"
    if form.reads_carry:
        text = f"{set_flag} {text}"
    return f"{text} {read_flag}" if form.writes_carry else text


def _instructions() -> Iterator[Form]:
    seen: Counter[str] = Counter()
    for form in sorted(ptx.forms(every=True), key=lambda form: len(form.sources)):
        name = f"{form.opcode}[{len(form.sources)} sources]" if seen[form.opcode] else form.opcode
        seen[form.opcode] += 1
        sm = int(form.architecture.removeprefix("sm_").rstrip("af"))
        yield Form(name, sm, form.source_types, form.result_types, _instruction_text(form), form.apply)


def _atomic(op: str, kind: str, space: str, old: Term, *operands: Term) -> tuple[Term, Term]:
    return old, ptx.atomic(op, kind, old, *operands, space=space)


def _atomic_form(op: str, kind: str, space: str) -> Form:
    """Each thread has a cell of its own. The results are what the atomic returns and what it leaves there."""
    sources = (kind,) * (3 if op == "cas" else 2)
    modifier = ".noftz" if "f16" in kind else ""
    opcode = f"atom.{space}.{op}{modifier}.{kind}"
    access = f"volatile.{space}.b{TYPES[kind].sort.width}"
    steps = [
        *([".shared .align 8 .b64 wp_shared_cells[1024]"] if space == "shared" else []),
        f".reg .b32 block, size; mov.u32 block, {'%%ctaid.x' if space == 'global' else 0}; mov.u32 size, %%ntid.x",
        "mov.u32 t, %%tid.x; mad.lo.u32 t, block, size, t",
        f".reg .b64 at; mov.u64 at, wp_{space}_cells; mad.wide.u32 at, t, 8, at",
        f"st.{access} [at], s0",
        f"{opcode} d0, [at], {', '.join(f's{i}' for i in range(1, len(sources)))}",
        f"ld.{access} d1, [at];",
    ]
    apply = partial(_atomic, op, kind, space)
    return Form(opcode, 90 if "bf16" in kind else 75, sources, (kind, kind), "; ".join(steps), apply)


def _atomics() -> list[Form]:
    spaces = ("global", "shared")
    return [_atomic_form(op, kind, space) for op, kinds in _ATOMIC_TYPES.items() for kind in kinds for space in spaces]


def _shuffle(mode: str, lane: int, a: warp.Values, b: warp.Values, c: warp.Values, mask: Term) -> Sequence[Term]:
    return warp.shfl(mode, lane, a, b[lane], c[lane], mask)


def _for_all_lanes(function: Callable[..., Term], name: str, lane: int, *operands: Any) -> Sequence[Term]:
    return [function(name, *operands)]


def _warp_instructions() -> Iterator[Form]:
    def form(opcode: str, sm: int, sources: str, results: str, apply: Callable[..., Sequence[Term]]) -> Form:
        kinds, outputs = (*sources.split(), "b32"), tuple(results.split())
        operands = ["|".join(f"d{i}" for i in range(len(outputs))), *(f"s{i}" for i in range(len(kinds)))]
        return Form(opcode, sm, kinds, outputs, f"{opcode} {', '.join(operands)};", apply, in_warp=True)

    for mode in ("up", "down", "bfly", "idx"):
        yield form(f"shfl.sync.{mode}.b32", 75, "b32 b32 b32", "b32 pred", partial(_shuffle, mode))
    for mode, kind in (("all", "pred"), ("any", "pred"), ("uni", "pred"), ("ballot", "b32")):
        yield form(f"vote.sync.{mode}.{kind}", 75, "pred", kind, partial(_for_all_lanes, warp.vote, mode))
    for kind in ("b32", "b64"):
        yield form(f"match.any.sync.{kind}", 75, kind, "b32", lambda *operands: [warp.match_any(*operands)])
        yield form(f"match.all.sync.{kind}", 75, kind, "b32 pred", warp.match_all)
    for suffix in ("add.u32", "add.s32", "min.u32", "min.s32", "max.u32", "max.s32", "and.b32", "or.b32", "xor.b32"):
        opcode = f"redux.sync.{suffix}"
        yield form(opcode, 80, suffix[-3:], suffix[-3:], partial(_for_all_lanes, warp.redux, opcode))
    # The model leaves the leader open, and promises only that it is a member, is told so, and is the same for all.
    promises = (
        "elect.sync t|q, s0; .reg .b32 own; mov.u32 own, %%laneid; setp.eq.xor.u32 d0, t, own, !q; "
        "match.all.sync.b32 own|d1, t, s0; bfe.u32 t, s0, t, 1; setp.ne.u32 d2, t, 0;"
    )
    yield Form("elect.sync", 90, ("b32",), ("pred",) * 3, promises, lambda lane, mask: [TRUE] * 3, in_warp=True)


@cache
def all_forms() -> dict[str, Form]:
    forms = [*_instructions(), *_atomics(), *_warp_instructions()]
    return {form.name: form for form in sorted(forms, key=lambda form: form.name)}
