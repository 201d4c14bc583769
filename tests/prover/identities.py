"""Pairs of expressions that are equal, or equal on most inputs. Nothing rests on which: the judge decides."""

from functools import reduce

from gpuspec import f16, integer, sint, uint
from prover.expressions import Expr, constant, wrapped


def widened(a):
    return a.to((sint if a.type.signed else uint)(2 * a.type.width))


def _unsigned(a):
    return a.to(uint(a.type.width))


def _carry(a, b):
    return (_unsigned(a + b) < _unsigned(a)).to(a.type)


def _count(a):
    return _unsigned(a) % a.type.width


def _one(a):
    return constant(a.type, 1)


def _magic_by_constant(random, a, b, c):
    n, width = _unsigned(a), a.type.width
    d = random.choice([random.randrange(3, 1 << width), random.choice([3, 5, 6, 7, 10, 11])])
    shift = width + (d - 1).bit_length() - random.choice([0, 0, 1, 2])
    return (n.to(uint(2 * width + 1)) * -(-(1 << shift) // d) >> shift).to(n.type), n // d


def _magic_by_variable(random, a, b, c):
    """The round-up method, with the sum kept in one word (which wraps for a large n), halved, or widened."""
    n, d, width = _unsigned(a), _unsigned(b).max(2), a.type.width
    shift = width - (d - 1).apply("clz")
    magic = ((((1 << widened(shift)) - widened(d)) << width) // widened(d) + 1).to(n.type)
    high = n.apply("high", magic)
    forms = [(high + n) >> shift, (((n - high) >> 1) + high) >> (shift - 1), (widened(high) + widened(n)) >> shift]
    return random.choice(forms).to(n.type), n // d


def _reciprocal_with_a_correction(random, a, b, c):
    n, d = _unsigned(a), _unsigned(b).max(1)
    guess = n.apply("high", constant(n.type, -1) // d)
    return guess + (n - guess * d >= d).to(n.type), n // d


ARITHMETIC = [
    _magic_by_constant,
    _magic_by_constant,
    _magic_by_variable,
    _reciprocal_with_a_correction,
    lambda r, a, b, c: (a // b * b + a % b, a),
    lambda r, a, b, c: (a - a // b * b, a % b),
    lambda r, a, b, c: ((a + b - 1) // b, a // b + (a % b).ne(0).to(a.type)),
    lambda r, a, b, c: ((a + b - 1) // b, a.eq(0).where(a, (a - 1) // b + 1)),
    lambda r, a, b, c: ((a + b - 1) // b * b, a + (b - a % b) % b),
    lambda r, a, b, c: (a * b // b, a),
    lambda r, a, b, c: (widened(a) * widened(b) // widened(b), widened(a)),
    lambda r, a, b, c: (widened(a // b // c), widened(a) // (widened(b) * widened(c))),
    lambda r, a, b, c: ((a + b) % b, a % b),
    lambda r, a, b, c: ((a + b) // b, a // b + 1),
    lambda r, a, b, c: (a % b % b, a % b),
    lambda r, a, b, c: ((widened(a) + widened(b)) % widened(c), (widened(a % c) + widened(b % c)) % widened(c)),
    lambda r, a, b, c: ((widened(a) * widened(c) + widened(b % c)) // widened(c), widened(a)),
    lambda r, a, b, c: (-a // b, -(a // b)),
    lambda r, a, b, c: (a % b, a.apply("abs") % b.apply("abs") * (a < 0).where(-_one(a), _one(a))),
    lambda r, a, b, c: ((a.to(integer) // b.to(integer)).to(a.type), a // b - ((a % b).ne(0) & (a ^ b < 0)).to(a.type)),
    lambda r, a, b, c: (a.to(integer) * b.to(integer), (widened(a) * widened(b)).to(integer)),
    lambda r, a, b, c: (a.apply("high", b), (a.to(integer) * b.to(integer) // (1 << a.type.width)).to(a.type)),
    lambda r, a, b, c: (a * (b + c), a * b + c * a),
    lambda r, a, b, c: ((a + b) * (a - b), a * a - b * b),
    lambda r, a, b, c: (a.min(b) * a.max(b), a * b),
    lambda r, a, b, c: (a // (_one(a) << _count(b)), a >> _count(b)),
    lambda r, a, b, c: (a % (_one(a) << _count(b)), a & (_one(a) << _count(b)) - 1),
    lambda r, a, b, c: (a * (_one(a) << _count(b)), a << _count(b)),
    lambda r, a, b, c: (a // 4, (a + (a >> a.type.width - 1 & 3)) >> 2),
]
BITS = [
    lambda r, a, b, c: (a + b, (a ^ b) + ((a & b) << 1)),
    lambda r, a, b, c: (a + b, (a | b) + (a & b)),
    lambda r, a, b, c: (a + b + c, (a ^ b ^ c) + ((a & b | c & (a | b)) << 1)),
    lambda r, a, b, c: (a - b, ~(~a + b)),
    lambda r, a, b, c: ((a & b) + ((a ^ b) >> 1), ((widened(a) + widened(b)) >> 1).to(a.type)),
    lambda r, a, b, c: (_carry(a, b), ((widened(_unsigned(a)) + widened(_unsigned(b))) >> a.type.width).to(a.type)),
    lambda r, a, b, c: (_carry(a, b) + _carry(a + b, c), _carry(b, c) + _carry(b + c, a)),
    lambda r, a, b, c: (_carry(a, b).ne(0).where(constant(a.type, -1), a + b), a + b.min(~a)),
    lambda r, a, b, c: (a.min(b) + a.max(b), a + b),
    lambda r, a, b, c: (a.min(b), b ^ ((a ^ b) & -(a < b).to(a.type))),
    lambda r, a, b, c: (a.apply("abs"), (a ^ a >> a.type.width - 1) - (a >> a.type.width - 1)),
    lambda r, a, b, c: (a >> _count(b) << _count(b), a & -(_one(a) << _count(b))),
    lambda r, a, b, c: (a >> _count(b) >> _count(c), a >> _count(b) + _count(c)),
    lambda r, a, b, c: ((a << 2 | a >> a.type.width - 2) & 3, a >> a.type.width - 2),
    lambda r, a, b, c: (a.apply("popc") + b.apply("popc"), (a & b).apply("popc") + (a | b).apply("popc")),
    lambda r, a, b, c: (a.apply("brev").apply("clz"), (~a & a - 1).apply("popc")),
    lambda r, a, b, c: (a.apply("popc").eq(1).to(a.type), (a.ne(0) & (a & a - 1).eq(0)).to(a.type)),
    lambda r, a, b, c: ((a < b).where(a + c, c), c + (a < b).where(a, constant(a.type, 0))),
]
FLOATS = [
    lambda r, a, b, c: (a + a, a * 2.0),
    lambda r, a, b, c: (a - b, -(b - a)),
    lambda r, a, b, c: (a + b + c, a + (b + c)),
    lambda r, a, b, c: (a * b + c, c + b * a),
    lambda r, a, b, c: ((a * b + c) * (a + c) + b * c, c * b + (c + a) * (c + b * a)),
    lambda r, a, b, c: ((a < b).where(a * c + b, b * c + a) * c, (a < b).where((a * c + b) * c, (b * c + a) * c)),
    lambda r, a, b, c: (a / 2.0, a * 0.5),
    lambda r, a, b, c: (-a * b, -(a * b)),
    lambda r, a, b, c: (a + 0.0, a),
    lambda r, a, b, c: (a * a, a.apply("abs") * a.apply("abs")),
    lambda r, a, b, c: (a.max(b), -(-a).min(-b)),
    lambda r, a, b, c: (a.max(b), (a < b).where(b, a)),
    lambda r, a, b, c: (a.max(b).max(c), c.max(a).max(b.max(a))),
    lambda r, a, b, c: (a.max(b).min(a), a),
    lambda r, a, b, c: (a.max(-a), a.apply("abs")),
    lambda r, a, b, c: (a.min(b).max(c), a.max(c).min(b.max(c))),
    lambda r, a, b, c: _sorted_by_a_network(r, [a, b, c, -a]),
    lambda r, a, b, c: (a.to(f16).to(a.type), a),
    lambda r, a, b, c: (a.apply("floor").apply("rint"), a.apply("floor")),
    lambda r, a, b, c: (a.to(sint(6)).to(a.type), (a < 0.0).where(-(-a).apply("floor"), a.apply("floor"))),
]


def _folder(random):
    op = random.choice(["add", "add", "min", "max", "and", "or", "xor", "mul"])
    return lambda a, b: a.apply(op, b)


def _butterfly(random, lanes):
    fold, values = _folder(random), lanes
    for mask in random.sample([1 << i for i in range(len(lanes).bit_length() - 1)], len(lanes).bit_length() - 1):
        values = [fold(value, values[i ^ mask]) for i, value in enumerate(values)]
    return random.choice(values), reduce(fold, lanes)


def _scan(random, lanes):
    fold, values, step = _folder(random), lanes, 1
    while step < len(lanes):
        values = [fold(value, values[i - step]) if i >= step else value for i, value in enumerate(values)]
        step *= 2
    last = random.randrange(1, len(lanes))
    return values[last], reduce(fold, lanes[: last + 1])


def _ballot(random, lanes):
    kind, limit = uint(random.choice([len(lanes), 8])), wrapped(lanes[0].type, random.randrange(8))
    votes = [(lane <= limit).to(kind) for lane in lanes]
    ballot = reduce(random.choice([Expr.__or__, Expr.__add__]), [vote << i for i, vote in enumerate(votes)])
    below = random.randrange(1, len(lanes) + 1)
    return (ballot & (1 << below) - 1).apply("popc"), reduce(Expr.__add__, votes[:below])


def _shuffle(random, lanes):
    index, mask = lanes[0].to(uint(4)) & len(lanes) - 1, random.randrange(1, len(lanes))
    moved = [lanes[i ^ mask] for i in range(len(lanes))]
    return Expr("select", lanes[0].type, (index, *moved)), Expr("select", lanes[0].type, (index ^ mask, *lanes))


def _gated_sum(random, lanes):
    gates = [random.choice(lanes) < random.choice(lanes) for _ in lanes]
    total = zero = constant(lanes[0].type, 0)
    for gate, lane in zip(gates, lanes, strict=True):
        total = gate.where(total + lane, total)
    return total, reduce(Expr.__add__, [gate.where(lane, zero) for gate, lane in zip(gates, lanes, strict=True)][::-1])


def _sorted_by_a_network(random, lanes):
    """Five exchanges sort four values; here one may be missing."""
    values, exchanges = lanes[:4], [(0, 1), (2, 3), (0, 2), (1, 3), (1, 2)]
    for i, j in [pair for pair in exchanges if random.random() < 0.93]:
        values[i], values[j] = (values[i] < values[j]).where(values[i], values[j]), values[i].max(values[j])
    return random.choice([(values[0], reduce(Expr.min, lanes[:4])), (values[1].max(values[2]), values[2])])


LANES = [_butterfly, _butterfly, _scan, _ballot, _shuffle, _gated_sum, _sorted_by_a_network]
