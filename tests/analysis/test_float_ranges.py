"""Sets of floats against brute force: every value of a small format, and the edges of the real ones."""

import itertools
import math
from fractions import Fraction
from random import Random

import numpy as np
import pytest

from gpuspec import ptx, tracing
from gpuspec.evaluator import Program
from gpuspec.terms import BOOL, F16, F32, F64, Op, bits, const, elementary, evaluate, floating, make, postorder
from gpuspec.terms import build as T
from gpuspec.terms.scalar import ELEMENTARY, to_signed
from spec.terms.random_terms import (
    ROUNDINGS,
    STANDARD_FLOATS,
    Recipes,
    exact_float_operations,
    float_arithmetic,
    float_conversions,
    random_constant,
    random_points,
    variable,
)
from warpproof.analysis.floats import splits
from warpproof.analysis.floats.errors import Errors, Strategy
from warpproof.analysis.floats.functions import PiecewiseGraph
from warpproof.analysis.floats.idioms import Idioms
from warpproof.analysis.floats.scopes import Graph, Scope
from warpproof.analysis.floats.sets import Floats, covering, every_float, only, pattern, rank
from warpproof.analysis.work import OutOfWork, Work
from warpproof.prover import sampling

TINY = floating(3, 3)


def holds(values, value):
    if isinstance(values, Floats):
        return not values.meet(only(values.sort, value)).empty
    width = values.maybe.bit_length() if values.signed_low >= 0 else max(values.high.bit_length(), 1)
    signed = value if values.signed_low >= 0 else to_signed(value, width)
    fits = values.signed_low <= signed <= values.signed_high
    return values.low <= value <= values.high and fits and values.ones & ~value == value & ~values.maybe == 0


def distinct(column):
    return (
        np.unique(column.view(np.uint64)).view(column.dtype).tolist()
        if column.dtype.kind == "f"
        else set(column.tolist())
    )


def every_input(roots):
    inputs = [term for term in postorder(roots) if term.op is Op.VAR]
    if sum(x.sort.width for x in inputs) > 18:
        return None
    grid = np.meshgrid(*[np.arange(1 << x.sort.width) for x in inputs])
    columns = {
        x: axis.ravel().astype(bool if x.sort is BOOL else np.uint8) for x, axis in zip(inputs, grid, strict=True)
    }
    return columns, 1 << sum(x.sort.width for x in inputs)


def operations(sort, others):
    terms = exact_float_operations(sort) + [T.elementary(name, variable("a", sort)) for name in ELEMENTARY]
    for rounding in ROUNDINGS:
        terms += float_arithmetic(sort, rounding) + float_conversions(sort, rounding, others, (3, 8))
    a = variable("a", sort)
    return [*terms, T.fmul(a, a), T.ffma(a, a, variable("c", sort)), T.fdiv(a, a), T.fadd(a, T.fneg(a))]


def around(random, x):
    """A set that holds the float, and perhaps much more."""
    sort = x.sort
    reach = random.choice([0, 1, 3, 1 << sort.precision, 1 << sort.width - 2])
    spans = (
        [] if math.isnan(x.value) else [(rank(sort, x.value) - reach, rank(sort, x.value) + random.randint(0, reach))]
    )
    return covering(sort, spans, nan=not spans or random.random() < 0.2)


@pytest.mark.parametrize("sort", [TINY, *STANDARD_FLOATS], ids=repr)
def test_an_operation_stays_within_its_set_at_the_edges(sort):
    random = Random(0)
    for term in operations(sort, [TINY, F16, F64]):
        floats = [part for part in postorder([term]) if part.op is Op.FROM_BITS and part.args[0].op is Op.VAR]
        root = Scope(Graph(Work(math.inf)))
        for point in random_points(random, [term], 25):
            result, *given = evaluate([term, *floats], point)
            limits = {x: around(random, const(x.sort, value)) for x, value in zip(floats, given, strict=True)}
            assert holds(root.limited(limits).values(term), result), (term, point, limits)


def test_an_operation_on_every_member_stays_within_its_set():
    random = Random(1)
    for term in operations(TINY, [floating(2, 4), floating(4, 2)]):
        floats = [part for part in postorder([term]) if part.op is Op.FROM_BITS]
        if (domain := every_input([term])) is None or term.op is Op.ELEMENTARY:
            continue
        result, *given = Program([term, *floats]).run(*domain)
        for _ in range(4):
            limits = {x: around(random, random_constant(random, x.sort)) for x in floats}
            inside = np.ones(len(result), bool)
            for x, column in zip(floats, given, strict=True):
                members = [value for value in distinct(column) if holds(limits[x], value)]
                inside &= np.isin(column.view(np.uint64), np.array(members).view(np.uint64))
            values = Scope(Graph(Work(math.inf))).limited(limits).values(term)
            assert all(holds(values, value) for value in distinct(result[inside])), (term, limits)


@pytest.mark.parametrize("start", [0, 200])
def test_random_terms_stay_within_their_sets_wherever_random_facts_hold(start):
    narrowed = 0
    for seed in range(start, start + 200):
        recipes = Recipes(seed, make, widths=(6,), floats=(TINY, floating(2, 4)))
        root, facts = recipes.term(TINY, 4), []
        for _ in range(recipes.random.randint(1, 3)):
            pool = [term for term in postorder([root, recipes.term(TINY, 1)]) if term.sort is TINY]
            sides = recipes.random.choice(pool), recipes.random.choice([*pool, random_constant(recipes.random, TINY)])
            fact = recipes.random.choice([T.flt, T.fle, T.fle, T.feq, T.eq])(*recipes.random.sample(sides, 2))
            facts.append(recipes.random.choice([fact, fact, T.not_(fact), T.or_(fact, recipes.term(BOOL, 2))]))
        terms, work = postorder([root, *facts]), Work(math.inf)
        if (domain := every_input(terms)) is None:
            continue
        met, *columns = Program([T.all_of(facts), *terms]).run(*domain)
        images = dict(zip(terms, Idioms(work).read(terms), strict=True))
        scope = Scope(PiecewiseGraph(work, [images[root]], 6)).assuming([images[fact] for fact in facts])
        for term, column in zip(terms, columns, strict=True) if met.any() else ():
            values = scope.values(images[term])
            assert all(holds(values, value) for value in distinct(column[met])), (seed, term)
        narrowed += met.any() and scope.values(images[root]) != every_float(TINY)
    assert narrowed > 50


APPROXIMATE = [
    f"{name}.approx{ftz}.f32" for name in ("rcp", "sqrt", "rsqrt", "ex2", "lg2", "sin", "cos") for ftz in ("", ".ftz")
]
APPROXIMATE += ["tanh.approx.f32", "tanh.approx.f16", "ex2.approx.f16", "ex2.approx.ftz.bf16", "div.approx.f32"]
APPROXIMATE += ["div.full.ftz.f32", "mul.rn.ftz.f32", "fma.rn.ftz.f32", "add.rn.ftz.f32", "div.rn.ftz.f32"]


def executed(opcode):
    form = ptx.instruction(opcode)
    sort = next(
        sort
        for sort, name in zip(STANDARD_FLOATS, ("f16", "bf16", "f32", "f64"), strict=True)
        if name == opcode.split(".")[-1]
    )
    inputs = [variable(name, sort) for name in "abc"[: len(form.sources)]]
    with tracing.tracing():
        return T.from_bits(sort, form.apply(*[x.args[0] for x in inputs])[0]), inputs


@pytest.mark.parametrize("opcode", APPROXIMATE)
def test_an_instruction_is_recognised_and_its_results_stay_within_their_sets(opcode):
    (result, inputs), random, work = executed(opcode), Random(opcode), Work(math.inf)
    (image,) = Idioms(work).read([result])
    assert any(term.op is Op.TAGGED for term in postorder([image]))
    root, program = Scope(Graph(work)), Program([result])
    errors = [x for x in program.variables if x.param.kind == "approximation"]
    steps = np.array([0, 1, 2, 3, 5, 12, 100, 4000, 8191, 1 << 30])
    for point in random_points(random, inputs, 40):
        given = evaluate(inputs, point)
        scope = root.limited({x: around(random, const(x.sort, value)) for x, value in zip(inputs, given, strict=True)})
        samples = sampling.draw([result], 2 * len(steps))
        samples |= {x: np.full_like(samples[x], value) for x, value in point.items()}
        samples |= {x: (np.append(steps, -steps) & x.sort.mask).astype(samples[x].dtype) for x in errors}
        results = distinct(program.run(samples, 2 * len(steps))[0])
        assert all(holds(scope.values(image), value) for value in results), (given, results)


@pytest.mark.parametrize(
    ("opcode", "exact", "bound"),
    [
        ("rcp.approx.ftz.f32", lambda x: T.fdiv(const(F64, 1.0), x), 3 * 2**-24),
        ("rsqrt.approx.f32", lambda x: T.fdiv(const(F64, 1.0), T.fsqrt(x)), 2**-22.9),
        ("sqrt.approx.ftz.f32", T.fsqrt, 2**-23),
    ],
)
def test_an_approximation_is_proved_within_its_bound_and_no_tighter(opcode, exact, bound):
    (result, (x,)), work = executed(opcode), Work(math.inf)
    wanted = exact(T.fconvert(F64, x))
    error = T.fabs(T.fadd(T.fconvert(F64, result), T.fneg(wanted)))
    scope = Scope(Graph(work)).assuming([T.fle(const(F32, 2.0**-60), x), T.fle(x, const(F32, 2.0**60))])
    for factor in (1.6, 0.9):
        (close,) = Idioms(work).read([T.fle(error, T.fmul(wanted, const(F64, factor * bound)))])
        assert Errors(scope, Strategy(relative=True)).excludes(close, False) == (factor > 1)


def test_every_input_keeps_the_limits_of_one_part_of_a_split_on_the_maximum():
    a, b, c = (variable(name, floating(2, 3)) for name in "abc")
    inner = T.ite(T.flt(a, b), b, a)
    top = T.fmax(inner, c)
    differences = [T.fadd(x, T.fneg(top)) for x in (a, c)]
    scope = Scope(Graph(Work(math.inf)))
    scope.graph.add(differences)
    split = splits.attained_maximum(scope, postorder(differences), ())
    terms = [*differences, top]
    columns = Program(terms).run(*every_input(terms))
    for row in {tuple(map(float.hex, row)) for row in zip(*[column.tolist() for column in columns], strict=True)}:
        value = dict(zip(terms, map(float.fromhex, row), strict=True))
        assert any(all(holds(limit, value[term]) for term, limit in part.items()) for part in split.parts)
    assert len(split.parts) == 3


def test_ranks_follow_the_order_of_floats():
    places = range(~TINY.infinity_bits, TINY.infinity_bits + 1)
    numbers = [evaluate([T.from_bits(TINY, const(bits(6), pattern(TINY, place)))], {})[0] for place in places]
    assert numbers == sorted(numbers) and [rank(TINY, x) for x in numbers] == list(places)


def test_elementary_functions_are_exact_where_numpy_need_not_be():
    for n in range(-1074, 1024, 37):
        assert (elementary.rounded(F64, "exp2", n), elementary.rounded(F64, "log2", 2.0**n)) == (2.0**n, n)
    for x in (2.0, 3.0, 0.1, 1e300):
        y, step = Fraction(elementary.rounded(F64, "rsqrt", x)), Fraction(math.ulp(x**-0.5)) / 2
        assert (y - step) ** 2 * Fraction(x) < 1 < (y + step) ** 2 * Fraction(x)
    specials = [math.inf, -math.inf, 0.0, -0.0, math.nan, -1.0, 5000.0, -5000.0]
    for name, x in itertools.product(ELEMENTARY, specials):
        with np.errstate(all="ignore"):
            assert elementary.rounded(F32, name, x).hex() == float(np.float32(ELEMENTARY[name](np.float64(x)))).hex()


def test_the_work_runs_out_at_the_same_place_every_time():
    result, _ = executed("ex2.approx.f32")

    def terms_read(units):
        graph = Graph(Work(units))
        with pytest.raises(OutOfWork):
            Scope(graph).values(result)
        return len(graph._transfers)

    assert terms_read(600) == terms_read(600) < terms_read(900)
