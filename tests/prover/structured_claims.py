"""Seeded random claims with loops, lemmas, arrays and case splits. Brute force knows the truth of each."""

from dataclasses import dataclass, replace
from random import Random

import numpy as np

from gpuspec import Loop, boolean, sint, u64, uint
from gpuspec.terms import Symbol
from gpuspec.terms import build as T
from prover import identities
from prover.expressions import Expr, Judge, constant, typed
from prover.float_claims import networks, ranges, tolerances
from prover.random_claims import (
    Maker,
    RandomClaim,
    judge_of_all,
    mutated,
    nodes,
    plain_claim,
    replaced,
    small_claim,
    some_operands,
)
from prover.register_claims import divider_chains, divisions, fields
from warpproof import arbitrary, assume, claim, invariant, use
from warpproof.core.obligation import Input
from warpproof.frontends.python.tracer import tracer_for

ALWAYS = constant(boolean, True)
ARRAY = Symbol("cells")


def _declared(inputs):
    return {x.param: arbitrary(x.type, x.param) for x in inputs}


@dataclass(frozen=True)
class LoopClaim(RandomClaim):
    """`n, total = x0, x1`, then `n, total = step` while n is not 0. The goal is about the end; no part is undefined."""

    step: tuple
    max_turns: int
    holds: Expr | None  # the invariant
    measure: Expr

    def failures(self, judge):
        state = {"n": judge.inputs["x0"], "total": judge.inputs["x1"]}
        # A loop that outlasts its number of states has met one twice, and never ends.
        for _ in range(1 << 2 * self.inputs[0].type.width):
            now, running = Judge(judge.inputs | state), state["n"] != 0
            after = {
                name: np.where(running, now.value(e), state[name]) for name, e in zip(state, self.step, strict=True)
            }
            if all((after[name] == state[name]).all() for name in state):
                break
            state = after
        return judge.value(self.assumption) & ((state["n"] != 0) | ~Judge(judge.inputs | state).value(self.goal))

    def as_claim(self):
        @claim
        def random_loop():
            inputs = _declared(self.inputs)

            def of_state(e):
                return lambda n, total: typed(e, inputs | {"n": n, "total": total}, {})

            def step(*state):
                return tuple(of_state(e)(*state) for e in self.step)

            assume(typed(self.assumption, inputs, {}))
            loop = Loop(condition=lambda n, total: n != 0, step=step, max_turns=self.max_turns)
            if self.holds is None:
                return of_state(self.goal)(*loop.run(*inputs.values()))
            with invariant(of_state(self.holds), decreases=of_state(self.measure)):
                return of_state(self.goal)(*loop.run(*inputs.values()))

        return random_loop

    def __str__(self):
        return f"{super().__str__()}, after {self.step} for {self.max_turns} turns or by {self.holds}, {self.measure}"


def _loops(random):
    kind = uint(random.choice([3, 4, 4]))
    maker = Maker(random, [kind, kind])
    (x0, x1), (n, total), c = (
        maker.inputs,
        [Expr("input", kind, param=name) for name in ("n", "total")],
        maker.number(kind),
    )
    *step, holds = random.choice(
        [
            (n - 1, total + c, (total + n * c).eq(x1 + x0 * c)),
            (n & (n - 1), total + 1, (total + n.apply("popc")).eq(x1 + x0.apply("popc"))),
            (n >> 1, total + (n & 1), (total + n.apply("popc")).eq(x1 + x0.apply("popc"))),
            (n >> 1, total.min(n + c), total <= x1),
            (n - 1, total ^ n ^ (n - 1), (total ^ n).eq(x1 ^ x0)),
        ]
    )
    zero, rare = constant(kind, 0), n.eq(random.randrange(1, kind.max + 1))
    parts = {"goal": replaced(holds, n, zero), "holds": holds, "measure": n + 0, "n": step[0], "total": step[1]}
    # A fault in any one part: a wrong update in one iteration, a loop that sticks, or an invariant that starts false.
    match random.choice(["none"] * 4 + ["mutant"] * 2 + ["update", "sticks", "start"]):
        case "mutant":
            name = random.choice(list(parts))
            parts[name] = mutated(random, parts[name])
        case "update":
            parts["total"] = parts["total"] + rare.to(kind)
        case "sticks":
            parts |= {"n": rare.where(n, parts["n"]), "total": rare.where(total, parts["total"])}
        case "start":
            parts |= {name: replaced(parts[name], x1, x1 - 1) for name in ("goal", "holds")}
    by_induction = random.random() < 0.65
    return LoopClaim(
        "loops",
        maker.inputs,
        random.choice([ALWAYS, x0 <= maker.number(kind), x0.ne(x1)]),
        parts["goal"],
        judge_of_all(maker.inputs),
        step=(parts["n"], parts["total"]),
        max_turns=random.choice([0, 1, 2] if by_induction else [2, 4, kind.max, kind.max]),
        holds=parts["holds"] if by_induction else None,
        measure=parts["measure"],
    )


@dataclass(frozen=True)
class LemmaClaim(RandomClaim):
    lemma: RandomClaim
    arguments: list

    def as_claim(self):
        lemma = self.lemma.as_claim()

        @claim
        def uses_a_lemma():
            inputs, done = _declared(self.inputs), {}
            assume(typed(self.assumption, inputs, done))
            use(lemma, *[typed(argument, inputs, done) for argument in self.arguments])
            return typed(self.goal, inputs, done)

        return uses_a_lemma

    def __str__(self):
        return f"{super().__str__()}, using at {self.arguments} that {self.lemma}"


def _lemmas(random):
    """An instance of a lemma that may be false, sometimes without the lemma's assumptions or with a changed goal."""
    maker = Maker(random, [random.choice([uint, sint])(4)] * 2)
    lemma = small_claim(
        "lemmas", maker, *random.choice(identities.ARITHMETIC + identities.BITS)(random, *some_operands(maker))
    )
    inputs = [Expr("input", maker.type, param=name) for name in ("y0", "y1")]
    arguments = [random.choice([y, y + maker.number(y.type), ~y, y ^ inputs[0]]) for y in random.sample(inputs, 2)]

    def instance(e):
        for formal, argument in zip(lemma.inputs, arguments, strict=True):
            e = replaced(e, formal, argument)
        return e

    assumption = instance(lemma.assumption) if random.random() < 0.7 else ALWAYS
    goal = instance(lemma.goal) if random.random() < 0.85 else mutated(random, instance(lemma.goal))
    return LemmaClaim("lemmas", inputs, assumption, goal, judge_of_all(inputs), lemma, arguments)


@dataclass(frozen=True)
class ArrayClaim(RandomClaim):
    """To the judge, the array is the last four inputs and a read selects one. To the prover, it is an array."""

    def as_claim(self):
        @claim
        def reads_an_array():
            inputs, done = _declared(self.inputs[:-4]), {}
            kind = self.inputs[-1].type
            tracer_for("reads").inputs[ARRAY.name] = Input(name=ARRAY.name, type=kind.__name__, array=ARRAY)
            for read in nodes(self.assumption & self.goal):
                if read.op == "select":
                    done[read] = kind.of(T.element(ARRAY, kind.sort, u64(typed(read.args[0], inputs, done)).term))
            assume(typed(self.assumption, inputs, done))
            return typed(self.goal, inputs, done)

        return reads_an_array


def _arrays(random):
    index, wide = uint(2), sint(64)
    maker = Maker(random, [index] * 2)
    cells = [Expr("input", index, param=f"{ARRAY.name}[{k}]") for k in range(4)]

    def read(at):
        return Expr("select", index, (at, *cells))

    def place():
        i = random.choice(maker.inputs)
        offset = (i & 1).to(wide) + random.randrange(3)  # a base and a constant, whose reads are known to differ
        return random.choice([i, i + 1, i ^ 1, offset, offset, maker.number(index), read(i)])

    first, second = place(), place()
    maker.type = uint(4)
    maker.leaves = [value.to(maker.type) for value in (read(first), read(second), read(place()), *maker.inputs)]
    maker.inputs = maker.inputs + cells
    if random.random() < 0.5:
        made = small_claim("arrays", maker, maker.whole(2), None, planting=False, dtype=object)
    else:
        same_place = first.to(wide).eq(second.to(wide))
        assumption = random.choice([same_place, same_place, ~same_place, maker.leaves[2] < maker.leaves[0]])
        goal = random.choice([read(first).eq(read(second))] * 2 + [read(first) <= read(second), ~same_place])
        made = RandomClaim("arrays", maker.inputs, assumption, goal, judge_of_all(maker.inputs, object))
    return ArrayClaim(made.kind, made.inputs, made.assumption, made.goal, made.judge)


def _selections(random):
    """One input picks among expressions of the others, so that a case split on it applies."""
    family = random.choice([uint, sint])
    maker = Maker(random, [family(4), family(4), random.choice([uint, sint])(4)])
    selector, maker.leaves = maker.inputs[2], maker.leaves[:2]
    e = maker.whole(1)
    for _ in range(random.randint(2, 4)):
        k = maker.number(selector.type)
        e = random.choice([selector.eq(k), selector < k, (selector & k).ne(0)]).where(maker.whole(1), e)
    made = small_claim("selections", maker, e, None)
    low, high = sorted(maker.number(selector.type).param for _ in range(2))
    within = replace(made, assumption=(selector >= low) & (selector <= high) & made.assumption)
    return random.choice([made, within])


def _indices(random):
    """Two cells of a matrix do not share an index, under assumptions of which one may be missing or off by one."""
    kind = random.choice([uint, sint])(random.choice([4, 5, 7]))
    small = sint(3) if kind.signed and random.random() < 0.3 else uint(3)
    maker = Maker(random, [uint(2), small, small, uint(2), uint(2)])
    pitch, row, other, i, j = (x.to(kind) for x in maker.inputs)
    facts = [i < pitch, j < pitch, random.choice([row.ne(other) | i.ne(j), row.ne(other), i.ne(j)])]
    if random.random() < 0.5:
        k = random.randrange(3)
        facts[k] = random.choice([ALWAYS, mutated(random, facts[k])])
    goal = (row * pitch + i).ne(other * pitch + j)
    return RandomClaim("indices", maker.inputs, facts[0] & facts[1] & facts[2], goal, judge_of_all(maker.inputs))


MAKERS = {"loops": _loops, "lemmas": _lemmas, "arrays": _arrays, "selections": _selections, "indices": _indices}
MAKERS |= {"ranges": ranges, "tolerances": tolerances, "networks": networks}
MAKERS |= {"divisions": divisions, "fields": fields, "chains": divider_chains}


def random_claim(seed):
    """Half have one of these structures."""
    random = Random(f"structure {seed}")
    return random.choice(list(MAKERS.values()))(random) if random.random() < 0.5 else plain_claim(seed)
